from datetime import datetime
from random import Random

import pytest

from taulab.kit import Address, Reject, describe, describe_one, people
from taulab.kit.wording import fill


def test_values_are_worded():
    template = "{who} owe {cents:money} on {when:weekday} at {when:clock}, for a {thing} and {rest:list}. {mail} works."
    values = {
        "who": "you",
        "cents": 125005,
        "when": datetime(2031, 3, 6, 12, 5),
        "thing": "8-inch pan",
        "rest": frozenset("cab"),
        "mail": "kim@example.org",
    }
    assert fill(template, values) == (
        "You owe $1,250.05 on Thursday, March 6 at 12:05 pm, for an 8-inch pan and a, b and c. kim@example.org works."
    )


THINGS = [("lamp", "red", "tall"), ("lamp", "red", "short"), ("lamp", "blue", "short"), ("rug", "red", "tall")]


def test_a_description_is_the_shortest_unique_one():
    described = [str(describe(thing, THINGS, tuple)) for thing in THINGS]
    assert described == ["lamp tall", "lamp red short", "lamp blue", "rug"]


def test_twins_cannot_be_described():
    with pytest.raises(Reject):
        describe(("lamp", 1), [("lamp", 1), ("lamp", 2)], lambda thing: thing[:1])


def test_a_thing_with_a_near_miss_is_preferred():
    rng = Random(0)
    rugs = sum(describe_one(rng, THINGS, tuple)[0][0] == "rug" for _ in range(1000))
    assert 60 < rugs < 140


def test_addresses_are_graded_however_they_are_spelled():
    assert Address("12 alder st.", " boise", "id", "83701 ").tidied() == Address(
        "12 Alder Street", "Boise", "ID", "83701"
    )


def test_people_are_distinct_and_their_addresses_tidy():
    crowd = people(Random(0), 800)
    assert len({p.name for p in crowd}) == len({p.email for p in crowd}) == len({p.phone for p in crowd}) == 800
    assert all(person.address == person.address.tidied() for person in crowd)
