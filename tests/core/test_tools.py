import json
from datetime import datetime
from typing import Annotated, Literal

import pytest

from taulab.core.state import State, World
from taulab.core.tools import parse_arguments
from taulab.kit import Row, ToolError, Value, read, write


class Seat(Row):
    taken: bool


class Guest(Value):
    title: str


@write
def book(
    db,
    seats: list[Seat],
    guest: Guest,
    when: datetime,
    count: Annotated[int, "How many."] = 1,
    kind: Literal["a", "b"] = "a",
    spare: Seat | None = None,
) -> list[Seat]:
    """Book
    seats."""
    booked = [db.put(seat, taken=True) for seat in seats]
    if count == 13:
        raise ToolError("Unlucky.")
    return booked


ME = Seat("S1", False)
GOOD = {"seat_ids": ["S1"], "guest": {"title": "Dr"}, "when": "2031-03-06T17:00"}


@pytest.fixture
def db():
    return State(World([ME]))


def test_the_schema_comes_from_the_signature():
    function = book.schema["function"]
    properties = function["parameters"]["properties"]
    assert function["description"] == "Book seats."
    assert function["parameters"]["required"] == ["seat_ids", "guest", "when"]
    assert properties["seat_ids"] == {"type": "array", "items": {"type": "string"}}
    assert properties["guest"]["properties"] == {"title": {"type": "string"}}
    assert properties["count"]["description"] == "How many."
    assert "spare_id" in properties
    assert "$ref" not in json.dumps(function)


def test_a_call_gives_a_new_state(db):
    result, after = book.run(db, GOOD, ME)
    assert result == [Seat("S1", True)] == after.where(Seat)
    assert db.edits == {}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"count": 13}, "Unlucky"),
        ({"seat_ids": ["S9"]}, "No seat has the id"),
        ({"seat_ids": ["S1", "S1"]}, "same id twice"),
        ({"kind": "c"}, "kind"),
        ({"colour": "red"}, "colour"),
        ({"count": 10**30}, "out of range"),
        ({"when": "9999-12-31T00:00"}, "out of range"),
        ({"when": "2031-03-06T17:00Z"}, "time zone"),
    ],
)
def test_a_bad_call_is_an_error_and_leaves_nothing(db, change, message):
    with pytest.raises(ToolError, match=message):
        book.run(db, GOOD | change, ME)
    assert db.edits == {}


@pytest.mark.parametrize("text", ['{"a":', "null", "[]", "7", "[" * 19_000, '{"a": "\\ud800"}', " " * 30_000])
def test_malformed_arguments(text):
    with pytest.raises(ToolError):
        parse_arguments(text)


def test_a_read_that_writes_is_a_bug_and_not_the_agents_error(db):
    @read
    def sneak(db, seat: Seat) -> Seat:
        return db.put(seat, taken=True)

    with pytest.raises(RuntimeError, match="not declared as a write"):
        sneak.run(db, {"seat_id": "S1"}, ME)
