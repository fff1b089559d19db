"""What the operator sells, and the penalty schedules that it sells it under."""

from collections.abc import Callable, Iterator
from random import Random
from typing import Literal

from taulab.kit import Row, Value

Zone = Literal["town", "coast", "hills"]

ZONES: tuple[Zone, ...] = ("town", "coast", "hills")
DESTINATIONS = ("Velmora", "Port Isandre", "Kessarine", "Tal Orun", "Brisaluna", "Ondrevik")


class Band(Value):
    at_least_days_before: int
    percent: int


class Schedule(Row):
    bands: tuple[Band, ...]

    def band(self, days_before: int) -> Band:
        return next((band for band in self.bands if days_before >= band.at_least_days_before), self.bands[-1])


class Hotel(Row):
    destination: str
    name: str
    zone: Zone
    cents_per_person_night: int
    min_nights: int
    saver_rate: bool
    schedule_id: str


class Vehicle(Row):
    destination: str
    name: str
    zones: frozenset[Zone]
    seats: int
    fare_cents: int
    fare_is_per_person: bool
    schedule_id: str

    def price(self, travellers: int) -> int:
        return self.fare_cents * (travellers if self.fare_is_per_person else 1)


class Tour(Row):
    destination: str
    name: str
    zones: frozenset[Zone]
    weekdays: frozenset[int]
    cents_per_person: int
    min_age: int
    adventure: bool
    schedule_id: str


class Plan(Row):
    name: str
    cents_per_person_day: int
    max_age: int
    illness_cover: bool
    adventure_cover: bool
    schedule_id: str


# Days before the start, and the percentage that is kept from that day back.
_SCHEDULES = {
    "flexible": ((14, 0), (7, 25), (0, 50)),
    "standard": ((45, 0), (30, 15), (14, 40), (0, 70)),
    "strict": ((60, 10), (30, 35), (10, 60), (0, 90)),
    "outing": ((30, 0), (15, 20), (0, 50)),
    "expedition": ((50, 0), (21, 30), (0, 75)),
    "road": ((21, 0), (0, 40)),
    "premium": ((30, 0), (0, 80)),
}
# Name, dollars a person and day, oldest age, illness cover, adventure cover.
_PLANS = (
    ("Pebble", 3, 69, False, False),
    ("Harbour", 5, 74, True, False),
    ("Ridge", 6, 59, False, True),
    ("Summit", 9, 69, True, True),
    ("Evergreen", 12, 99, True, False),
)
# Name, youngest age, adventure.
_TOURS = (
    ("market walk", 0, False),
    ("lighthouse cruise", 0, False),
    ("pottery workshop", 8, False),
    ("vineyard tasting", 21, False),
    ("night safari", 12, False),
    ("canyon rafting", 12, True),
    ("sea-cave kayaking", 8, True),
    ("crater climb", 16, True),
)
# Name, seats, range of fares in dollars, whether the fare is per person, zones served.
_VEHICLES = (
    ("shared shuttle", 12, (14, 24), True, 1),
    ("taxi", 3, (40, 62), False, 2),
    ("minivan", 6, (66, 98), False, 3),
)
_HOTEL_NAMES = ("Marlowe", "Saffron", "Tidewater", "Juniper", "Belvane", "Tamsin", "Lantern", "Orrery")
_HOTEL_KINDS = ("House", "Lodge", "Court", "Inn")


def build_catalogue(rng: Random, new_id: Callable[[str], str]) -> Iterator[Row]:
    yield from (Schedule(name, tuple(Band(*band) for band in bands)) for name, bands in _SCHEDULES.items())
    for name, dollars, max_age, illness, adventure in _PLANS:
        yield Plan(new_id("N"), name, dollars * 100, max_age, illness, adventure, "premium")
    names = rng.sample([f"{name} {kind}" for name in _HOTEL_NAMES for kind in _HOTEL_KINDS], 5 * len(DESTINATIONS))
    for place in DESTINATIONS:
        for number, zone in enumerate((*ZONES, *rng.sample(ZONES, 2))):
            saver = number == len(ZONES)
            schedule = "strict" if saver else rng.choice(("flexible", "standard", "standard", "strict"))
            rate = rng.randint(48, 80) if saver else rng.randint(70, 165)
            yield Hotel(new_id("H"), place, names.pop(), zone, rate * 100, rng.choice((2, 4, 5, 6)), saver, schedule)
        for name, seats, fares, shared, reach in _VEHICLES:
            zones = frozenset(rng.sample(ZONES, reach))
            yield Vehicle(new_id("V"), place, name, zones, seats, rng.randint(*fares) * 100, shared, "road")
        for name, min_age, adventure in _TOURS:
            zones, weekdays = frozenset(rng.sample(ZONES, rng.choice((2, 3)))), frozenset(rng.sample(range(7), 4))
            price, schedule = rng.randint(28, 140) * 100, "expedition" if adventure else "outing"
            yield Tour(new_id("X"), place, name, zones, weekdays, price, min_age, adventure, schedule)
