"""The airline's customers and bookings, what is always true of them, and a world of 420 customers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from itertools import pairwise
from random import Random
from typing import Literal

from taulab.domains.airline import terms
from taulab.domains.airline.network import (
    CITIES,
    HUBS,
    LAST_DISRUPTED_DAY,
    NOW,
    OUTSTATIONS,
    TODAY,
    City,
    Fare,
    Flight,
    is_irregular,
    itineraries,
    price,
    shifted,
    timetable,
)
from taulab.domains.airline.terms import Tier
from taulab.kit import Person, Row, State, id_maker, invariant, people

CUSTOMERS = 420
CREDIT = "travel credit"


class Customer(Row):
    name: str
    email: str
    tier: Tier


class PaymentMethod(Row):
    customer_id: str
    label: str
    balance_cents: int | None = None


class Booking(Row):
    customer_id: str
    origin: City
    destination: City
    day: date
    flight_ids: tuple[str, ...]
    travellers: frozenset[str]
    fare: Fare
    fare_per_traveller_cents: int
    booked_at: datetime
    checked_bags: int = 0
    status: Literal["confirmed", "flown", "cancelled"] = "confirmed"
    compensation_cents: int = 0


class Payment(Row):
    """What one payment method has paid for one booking, after refunds."""

    booking_id: str
    payment_method_id: str
    paid_cents: int


def flights_of(db: State, booking: Booking) -> list[Flight]:
    return [db.get(Flight, flight_id) for flight_id in booking.flight_ids]


@invariant
def flights_join_up(db: State) -> bool:
    def joined(booking: Booking) -> bool:
        flights = flights_of(db, booking)
        ends = flights[0].origin, flights[-1].destination, flights[0].day
        chained = all(first.destination == second.origin for first, second in pairwise(flights))
        return chained and ends == (booking.origin, booking.destination, booking.day)

    return all(map(joined, db.where(Booking, status="confirmed")))


@invariant
def fares_are_paid(db: State) -> bool:
    paid: Counter[str] = Counter()
    for payment in db.where(Payment):
        paid[payment.booking_id] += payment.paid_cents
    live = db.where(Booking, status="confirmed")
    return all(paid[booking.id] >= booking.fare_per_traveller_cents * len(booking.travellers) > 0 for booking in live)


@invariant
def nothing_is_overdrawn(db: State) -> bool:
    balances = [method.balance_cents or 0 for method in db.where(PaymentMethod)]
    return min([*balances, *(flight.seats_left for flight in db.where(Flight))]) >= 0


NewId = Callable[[str], str]
Schedule = dict[date, list[Flight]]
Situation = Literal["flown", "today", "disrupted", "ordinary"]

_DAYS_AHEAD: dict[Situation, range] = {
    "flown": range(-4, 0),
    "today": range(1),
    "disrupted": range(1, LAST_DISRUPTED_DAY + 1),
    "ordinary": range(2, 9),
}
_CHANCES: tuple[tuple[Situation, float], ...] = (
    ("flown", 0.85),
    ("today", 0.3),
    ("disrupted", 0.8),
    ("ordinary", 1),
    ("ordinary", 0.9),
)
_HOURS_HELD = (5, 24, 25, 30, 170, 300, 460, 700, 950, 1300)
_TIERS: tuple[Tier, ...] = ("member", "member", "silver", "gold")
_FARES: tuple[Fare, ...] = ("saver", "saver", "standard", "standard", "standard", "business")


def build(rng: Random) -> Iterator[Row]:
    schedule: Schedule = defaultdict(list)
    for row in timetable(rng):
        yield row
        if isinstance(row, Flight):
            schedule[row.day].append(row)
    new_id, everyone = id_maker(rng), people(rng, 3 * CUSTOMERS)
    for place in range(0, len(everyone), 3):
        yield from _account(rng, new_id, schedule, everyone[place : place + 3])


def _account(rng: Random, new_id: NewId, schedule: Schedule, party: list[Person]) -> Iterator[Row]:
    me = Customer(new_id("FF"), party[0].name, party[0].email, rng.choice(_TIERS))
    labels = [f"{brand} ending in {rng.randint(1000, 9999)}" for brand in rng.sample(["Visa", "Mastercard", "Amex"], 2)]
    cards = [PaymentMethod(new_id("M"), me.id, label) for label in labels]
    yield from (me, *cards, PaymentMethod(new_id("M"), me.id, CREDIT, rng.randrange(4000, 70000, 500)))
    # One home and a few haunts make near misses: two trips to the same place.
    home = rng.choice(OUTSTATIONS)
    haunts = rng.sample([city for city in CITIES if city != home], 4)
    for situation, chance in _CHANCES:
        if rng.random() >= chance:
            continue
        names = frozenset(person.name for person in party[: rng.choice([1, 1, 2, 2, 3])])
        bags, fare = rng.choice([0, 0, 0, 1, 2]), rng.choice(_FARES)
        haunt = rng.choice(haunts)
        ends = (haunt, home) if rng.random() < (0.4 if haunt in HUBS else 0.15) else (home, haunt)
        if not (flights := _itinerary(rng, schedule, situation, ends, bags)):
            continue
        paid = round(price(flights, fare) * rng.uniform(0.75, 1.1) / 100) * 100
        hours = rng.choice(_HOURS_HELD[4:] if situation in ("flown", "disrupted") else _HOURS_HELD)
        booking = Booking(
            new_id("B"),
            me.id,
            *ends,
            flights[0].day,
            tuple(flight.id for flight in flights),
            names,
            fare,
            paid,
            NOW - timedelta(hours=hours),
            bags,
            "flown" if situation == "flown" else "confirmed",
            terms.compensation(flights) * len(names) if rng.random() < 0.15 else 0,
        )
        total = paid * len(names) + terms.bag_charge(0, bags, terms.free_bags(fare, me.tier, len(names)))
        card = rng.choice(cards)
        yield from (booking, Payment(f"{booking.id}-{card.id}", booking.id, card.id, total))


def _itinerary(
    rng: Random, schedule: Schedule, situation: Situation, ends: tuple[City, City], bags: int
) -> list[Flight] | None:
    """Flights in that situation. At most one is irregular, so that a disruption has a single cause."""

    def fits(flights: list[Flight]) -> bool:
        irregular = sum(map(is_irregular, flights))
        if situation == "disrupted":
            return irregular == 1 and _connected_as_sold(flights, bags) and terms.is_disrupted(flights, bags)
        if situation == "flown":
            late = max(flight.delay_minutes for flight in flights) > 100
            return irregular == 1 and late and terms.connects(flights, bags) and _connected_as_sold(flights, bags)
        return not irregular and flights[0].departs > NOW and terms.connects(flights, bags)

    for ahead in rng.sample(_DAYS_AHEAD[situation], len(_DAYS_AHEAD[situation])):
        flights = schedule[TODAY + timedelta(days=ahead)]
        options = itineraries(flights, *ends)
        if situation == "disrupted":
            # A delay can leave the first flight landing after the second has gone.
            late = [f for f in flights if f.origin == ends[0] and f.delay_minutes]
            onward = [f for f in flights if f.destination == ends[1]]
            options += [[a, b] for a in late for b in onward if a.destination == b.origin and a.arrives >= b.departs]
        if options := sorted(filter(fits, options), key=lambda legs: legs[-1].arrives - legs[0].departs):
            return rng.choice(options[:3])
    return None


def _connected_as_sold(flights: list[Flight], bags: int) -> bool:
    return terms.connects([shifted(flight, -flight.delay_minutes) for flight in flights], bags)
