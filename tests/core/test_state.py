import pytest

from taulab.core.state import State, World
from taulab.kit import Device, Row, ToolError, free_text


class Booking(Row):
    seats: frozenset[str]
    cents: int
    note: str = free_text()


class Phone(Device):
    on: bool


FIRST, SECOND = Booking("B1", frozenset({"A1"}), 100), Booking("B2", frozenset(), 100)


@pytest.fixture
def db():
    return State(World([SECOND, FIRST, Phone("P", True)]))


def test_edits_stay_in_their_overlay(db):
    other = db.fork()
    other.put(FIRST, cents=5)
    other.remove(SECOND)
    assert [booking.cents for booking in other.where(Booking)] == [5]
    assert other.where(Booking, cents=100) == []
    assert db.where(Booking, cents=100) == [FIRST, SECOND]
    with pytest.raises(ToolError, match="No booking has the id 'B2'"):
        other.get(Booking, "B2")


def test_free_text_devices_and_undone_changes_are_not_graded(db):
    db.put(db.put(FIRST, cents=5), cents=100, note="Changed twice.")
    db.put(Phone("P", False))
    db.remove(db.put(Booking("B3", frozenset(), 1)))
    assert db.diff() == {}


def test_an_unordered_value_in_another_order_is_the_same(db):
    expected = db.fork()
    expected.put(FIRST, seats=frozenset(["C1", "C2"]))
    db.put(FIRST, seats=frozenset(["C2", "C1"]))
    assert list(db.differences_from(expected)) == []


def test_the_differing_field_is_shown(db):
    expected = db.fork()
    expected.put(FIRST, cents=250)
    expected.remove(SECOND)
    db.put(FIRST, cents=25)
    found = [(d.table, d.row, d.field, d.expected, d.actual) for d in db.differences_from(expected)]
    assert found[0] == ("booking", "B1", "cents", "250", "25")
    assert ("booking", "B2", "id", None, '"B2"') in found


def test_new_ids_do_not_depend_on_order_and_never_collide(db):
    def create(state, keys):
        return {state.put(Booking(state.new_id(Booking, "B", key), frozenset(), key)) for key in keys}

    assert create(db.fork(), [1, 2, 1]) == create(db.fork(), [2, 1, 1])
    assert len(create(db.fork(), [1, 1])) == 2
