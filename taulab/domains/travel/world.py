"""Customers and their trips. A trip is a bundle of parts that all hang on its hotel stay."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from random import Random
from typing import Literal

from taulab.domains.travel.catalogue import DESTINATIONS, Hotel, Plan, Schedule, Tour, Vehicle, build_catalogue
from taulab.kit import Row, State, free_text, id_maker, invariant, people

Kind = Literal["stay", "arrival transfer", "departure transfer", "tour", "insurance"]
Direction = Literal["arrival", "departure"]

TODAY = date(2031, 4, 7)
TRANSFERS: dict[Direction, Kind] = {"arrival": "arrival transfer", "departure": "departure transfer"}

_CUSTOMERS = 300
_COMPANION_AGES = (7, 8, 11, 12, 16, 20, 21, 27, 33, 38, 42, 47, 51, 55, 59, 60, 69, 70)
_FIRST_TRIP_IN_DAYS = (5, 6, 7, 9, 10, 13, 14, 15, 18, 21, 24, 29, 30, 31, 37, 44, 45)


class Customer(Row):
    name: str
    email: str
    born: date
    compass_club: bool = False


class Trip(Row):
    customer_id: str
    destination: str
    traveller_ages: tuple[int, ...]


class Part(Row):
    trip_id: str
    kind: Kind
    offer_id: str
    name: str
    starts: date
    ends: date
    price_cents: int
    schedule_id: str
    status: Literal["booked", "cancelled"] = "booked"
    penalty_cents: int = 0
    # The outcome of a reason is graded through the penalty.
    cancellation_reason: str = free_text(default="")


def stay_part(part_id: str, trip: Trip, hotel: Hotel, check_in: date, check_out: date) -> Part:
    price = hotel.cents_per_person_night * len(trip.traveller_ages) * (check_out - check_in).days
    return Part(part_id, trip.id, "stay", hotel.id, hotel.name, check_in, check_out, price, hotel.schedule_id)


def transfer_part(part_id: str, trip: Trip, vehicle: Vehicle, direction: Direction, day: date) -> Part:
    price = vehicle.price(len(trip.traveller_ages))
    return Part(part_id, trip.id, TRANSFERS[direction], vehicle.id, vehicle.name, day, day, price, vehicle.schedule_id)


def tour_part(part_id: str, trip: Trip, tour: Tour, day: date) -> Part:
    price = tour.cents_per_person * len(trip.traveller_ages)
    return Part(part_id, trip.id, "tour", tour.id, tour.name, day, day, price, tour.schedule_id)


def insurance_part(part_id: str, trip: Trip, plan: Plan, stay: Part) -> Part:
    price = plan.cents_per_person_day * len(trip.traveller_ages) * ((stay.ends - stay.starts).days + 1)
    return Part(part_id, trip.id, "insurance", plan.id, plan.name, stay.starts, stay.ends, price, plan.schedule_id)


def booked(db: State, trip_id: str, kind: Kind) -> list[Part]:
    return db.where(Part, trip_id=trip_id, kind=kind, status="booked")


def stay_of(db: State, trip_id: str) -> Part:
    return db.where(Part, trip_id=trip_id, kind="stay")[0]


def days_until(part: Part) -> int:
    return (part.starts - TODAY).days


def full_days(stay: Part) -> list[date]:
    """The days between check-in and check-out, on which a tour can take place."""
    return [stay.starts + timedelta(days=n) for n in range(1, (stay.ends - stay.starts).days)]


def scheduled_penalty(part: Part, schedule: Schedule) -> int:
    return part.price_cents * schedule.band(days_until(part)).percent // 100


@invariant
def one_stay_and_no_doubles(db: State) -> bool:
    parts = [part for part in db.where(Part) if part.kind == "stay" or part.status == "booked"]
    counts = Counter((part.trip_id, part.kind, part.offer_id if part.kind == "tour" else "") for part in parts)
    return set(counts.values()) == {1} and all((trip.id, "stay", "") in counts for trip in db.where(Trip))


@invariant
def penalties_fit_prices(db: State) -> bool:
    return all(0 <= p.penalty_cents <= (p.price_cents if p.status == "cancelled" else 0) for p in db.where(Part))


@invariant
def tours_run_on_their_days(db: State) -> bool:
    return all(part.starts.weekday() in db.get(Tour, part.offer_id).weekdays for part in db.where(Part, kind="tour"))


def build(rng: Random) -> Iterator[Row]:
    new_id = id_maker(rng)
    offers = list(build_catalogue(rng, new_id))
    yield from offers
    for person in people(rng, _CUSTOMERS):
        customer = Customer(new_id("C"), person.name, person.email, person.born, rng.random() < 0.25)
        yield customer
        age = TODAY.year - person.born.year - ((TODAY.month, TODAY.day) < (person.born.month, person.born.day))
        haunts = rng.sample(DESTINATIONS, 2)
        check_in = TODAY + timedelta(days=rng.choice(_FIRST_TRIP_IN_DAYS))
        for _ in range(3):
            ages = (age, *rng.sample(_COMPANION_AGES, rng.choice((0, 1, 1, 1, 2, 3))))
            trip = Trip(new_id("T"), customer.id, rng.choice(haunts), ages)
            parts = _bundle(rng, new_id, trip, check_in, offers)
            yield from (trip, *parts)
            check_in = parts[0].ends + timedelta(days=rng.randint(9, 20))


def _bundle(rng: Random, new_id: Callable[[str], str], trip: Trip, check_in: date, offers: list[Row]) -> list[Part]:
    """A stay, and parts that keep to the policy around it."""
    ages = trip.traveller_ages
    hotel = rng.choice([o for o in offers if isinstance(o, Hotel) and o.destination == trip.destination])
    nights = rng.randint(max(hotel.min_nights, 4), 9)
    stay = stay_part(new_id("P"), trip, hotel, check_in, check_in + timedelta(days=nights))
    parts = [stay]
    nearby = [o for o in offers if isinstance(o, Vehicle | Tour) and o.destination == trip.destination]
    nearby = [offer for offer in nearby if hotel.zone in offer.zones]
    vehicle = rng.choice([o for o in nearby if isinstance(o, Vehicle) and o.seats >= len(ages)])
    for direction, day in zip(TRANSFERS, (stay.starts, stay.ends), strict=True):
        if rng.random() < 0.6:
            parts.append(transfer_part(new_id("P"), trip, vehicle, direction, day))
    plan = rng.choice([o for o in offers if isinstance(o, Plan) and o.max_age >= max(ages)])
    if insured := rng.random() < 0.6:
        parts.append(insurance_part(new_id("P"), trip, plan, stay))
    covered = insured and plan.adventure_cover
    tours = [o for o in nearby if isinstance(o, Tour) and o.min_age <= min(ages) and (covered or not o.adventure)]
    open_days = full_days(stay)
    for tour in rng.sample(tours, min(len(tours), rng.choice((0, 1, 2, 2, 3)))):
        if days := [day for day in open_days if day.weekday() in tour.weekdays]:
            parts.append(tour_part(new_id("P"), trip, tour, rng.choice(days)))
            open_days.remove(parts[-1].starts)
    return parts
