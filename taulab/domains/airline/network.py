"""The timetable: two hubs, six outstations, and the delays and cancellations of the days around today."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import product as cross
from random import Random
from typing import Literal, get_args

from taulab.kit import Row

NOW = datetime(2031, 6, 10, 9, 0)
TODAY = NOW.date()
DAYS = range(-4, 9)
LAST_DISRUPTED_DAY = 3

City = Literal["Kingsferry", "Marlstone", "Ashcombe", "Brightwater", "Dunmere", "Fernhollow", "Greyhaven", "Port Selby"]
Fare = Literal["saver", "standard", "business"]
Cause = Literal["crew", "maintenance", "weather", "air_traffic_control", "knock_on"]

CITIES: tuple[City, ...] = get_args(City)
FARES: tuple[Fare, ...] = get_args(Fare)
HUBS, OUTSTATIONS = CITIES[:2], CITIES[2:]

# Flights reach a hub in three waves and leave it soon after, so that many connections are close to the minimum.
_WAVES = (time(8, 30), time(12, 45), time(17, 0))
_DELAYS = (30, 60, 115, 120, 120, 150, 180, 235, 240, 270)
_ROOT_CAUSES: tuple[Cause, ...] = ("crew", "crew", "maintenance", "weather", "air_traffic_control")


class Flight(Row):
    day: date
    origin: City
    destination: City
    departs: datetime
    arrives: datetime
    saver_cents: int
    standard_cents: int
    business_cents: int
    seats_left: int
    delay_minutes: int = 0
    cancelled: bool = False


class Disruption(Row):
    """Why the flight with the same id is late or cancelled."""

    cause: Cause
    earlier_flight_id: str | None = None


def is_irregular(flight: Flight) -> bool:
    return flight.cancelled or flight.delay_minutes > 0


def price(flights: Sequence[Flight], fare: Fare) -> int:
    """Today's fare for one traveller."""
    return sum((f.saver_cents, f.standard_cents, f.business_cents)[FARES.index(fare)] for f in flights)


def itineraries(flights: Sequence[Flight], origin: City, destination: City) -> list[list[Flight]]:
    """Every nonstop, and every pair whose second flight leaves after the first lands, however briefly."""
    outward = [flight for flight in flights if flight.origin == origin]
    onward = [flight for flight in flights if flight.destination == destination]
    pairs = [[a, b] for a, b in cross(outward, onward) if a.destination == b.origin and a.arrives < b.departs]
    return [[flight] for flight in outward if flight.destination == destination] + pairs


def timetable(rng: Random) -> Iterator[Flight | Disruption]:
    minutes = {pair: rng.randrange(60, 115, 5) for pair in cross(HUBS, OUTSTATIONS)}
    for offset in DAYS:
        troubled: list[Flight] = []
        for flight in sorted(_flights(rng, TODAY + timedelta(days=offset), minutes), key=lambda f: f.departs):
            if offset > LAST_DISRUPTED_DAY or offset == 0 or rng.random() > 0.25:
                yield flight
                continue
            feeders = [f for f in troubled if f.destination == flight.origin and f.arrives < flight.departs]
            if feeders and rng.random() < 0.6:
                yield Disruption(flight.id, "knock_on", rng.choice(feeders).id)
            else:
                yield Disruption(flight.id, rng.choice(_ROOT_CAUSES))
            troubled.append(flight)
            cancelled = offset > 0 and rng.random() < 0.35
            yield replace(flight, cancelled=True) if cancelled else shifted(flight, rng.choice(_DELAYS))


def _flights(rng: Random, day: date, minutes: dict[tuple[City, City], int]) -> Iterator[Flight]:
    for number, (hub, town, wave, inbound) in enumerate(cross(HUBS, OUTSTATIONS, _WAVES, (True, False)), start=101):
        length, centre = timedelta(minutes=minutes[hub, town]), datetime.combine(day, wave)
        shift = timedelta(minutes=rng.randrange(-20, 25, 5) if inbound else rng.randrange(40, 105, 5))
        departs = centre + shift - (length if inbound else timedelta())
        origin, destination = (town, hub) if inbound else (hub, town)
        saver = rng.randint(55, 150)
        fares = [100 * dollars for dollars in (saver, saver + rng.randint(30, 55), 2 * saver + rng.randint(90, 140))]
        seats = rng.choice([0, 1, 2]) if rng.random() < 0.1 else rng.randint(6, 40)
        flight_id = f"CV{number}-{day.month:02}{day.day:02}"
        yield Flight(
            flight_id, day, origin, destination, departs, departs + length, fares[0], fares[1], fares[2], seats
        )


def shifted(flight: Flight, minutes: int) -> Flight:
    delay = timedelta(minutes=minutes)
    return replace(
        flight,
        departs=flight.departs + delay,
        arrives=flight.arrives + delay,
        delay_minutes=flight.delay_minutes + minutes,
    )
