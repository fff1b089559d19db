"""The clinic's side of the world: clinicians and their licences, open times, pharmacies and invented drugs."""

from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from itertools import product as cross
from random import Random
from typing import Literal, get_args

from taulab.kit import Person, Row, Value

NOW = datetime(2031, 9, 16, 10, 0)
TODAY = NOW.date()
DAYS_OPEN = range(1, 11)

Region = Literal["Arizona", "Colorado", "Idaho", "Nebraska", "Ohio", "Wisconsin"]
Specialty = Literal["primary care", "dermatology", "cardiology", "psychiatry"]
NewId = Callable[[str], str]

REGIONS: tuple[Region, ...] = get_args(Region)
SPECIALTIES: tuple[Specialty, ...] = get_args(Specialty)
CLINICIANS_PER_SPECIALTY = 8
TIMES = tuple(time(hour, minute) for hour in range(8, 18) for minute in (0, 15, 30, 45))
IMMUNE_FAMILY, CONTROLLED_FAMILIES = "tacrelin", ("somnate", "dolphane")

# For each family: what is prescribed, then what is sold over the counter.
_DRUGS = {
    "velarin": (("Corvelar", "Tenvelar"), ()),
    "ostrapine": (("Lumostra", "Kedrostra"), ("Ostrelief",)),
    "quenzole": (("Miraquenz", "Doloquenz"), ("Quenzaclear",)),
    "brenafen": (("Halbrenaf",), ("Brenease", "Brenafast")),
    "zimerol": (("Avozimer", "Pelzimer"), ("Zimerest",)),
    "tacrelin": (("Orutacrel", "Nivatacrel"), ()),
    "somnate": (("Belsomnate", "Trisomnate"), ()),
    "dolphane": (("Exadolphan",), ()),
    "marrowort": ((), ("Marrowleaf", "Marrovita")),
}
_SEVERE = (
    ("velarin", "brenafen"),
    ("velarin", "marrowort"),
    ("ostrapine", "quenzole"),
    ("tacrelin", "quenzole"),
    ("tacrelin", "marrowort"),
    ("somnate", "dolphane"),
    ("somnate", "zimerol"),
    ("dolphane", "ostrapine"),
)
_MILD = (
    ("velarin", "quenzole"),
    ("velarin", "zimerol"),
    ("ostrapine", "brenafen"),
    ("ostrapine", "marrowort"),
    ("tacrelin", "brenafen"),
    ("somnate", "marrowort"),
    ("dolphane", "zimerol"),
)
_CHAINS = ("Bellwether Drug", "Copperleaf Pharmacy", "Hartwell Chemists")
_CITIES = ("Tucson", "Denver", "Boise", "Omaha", "Columbus", "Madison")


class Licence(Value):
    state: Region
    last_day: date


class Clinician(Row):
    name: str
    specialty: Specialty
    sees_children: bool
    licences: tuple[Licence, ...]


class Slot(Row):
    """An open time. Booking it removes it."""

    clinician_id: str
    specialty: Specialty
    day: date
    starts: time


class Pharmacy(Row):
    name: str
    city: str
    state: Region


class Drug(Row):
    name: str
    family: str
    over_the_counter: bool
    controlled: bool
    severe_with_families: tuple[str, ...]
    mild_with_families: tuple[str, ...]


def formulary(new_id: NewId) -> Iterator[Drug]:
    for family, (prescribed, sold) in _DRUGS.items():
        severe, mild = (
            tuple(a if b == family else b for a, b in pairs if family in (a, b)) for pairs in (_SEVERE, _MILD)
        )
        for name in (*prescribed, *sold):
            yield Drug(new_id("D"), name, family, name in sold, family in CONTROLLED_FAMILIES, severe, mild)


def pharmacies(new_id: NewId) -> list[Pharmacy]:
    places = list(zip(_CITIES, REGIONS, strict=True))
    return [Pharmacy(new_id("F"), chain, city, state) for chain, (city, state) in cross(_CHAINS, places)]


def staff(rng: Random, new_id: NewId, persons: list[Person]) -> Iterator[Clinician]:
    for place, person in enumerate(persons):
        specialty, rank = divmod(place, CLINICIANS_PER_SPECIALTY)
        # Each specialty has a lasting licence in every state. The further licences may lapse within days.
        first = REGIONS[rank % len(REGIONS)]
        further = rng.sample([state for state in REGIONS if state != first], rng.randint(1, 2))
        licences = [Licence(first, TODAY + timedelta(days=rng.randint(200, 600)))]
        licences += [Licence(state, TODAY + timedelta(days=rng.choice([-16, 3, 6, 290, 470]))) for state in further]
        yield Clinician(
            new_id("DR"), f"Dr. {person.name}", SPECIALTIES[specialty], rng.random() < 0.65, tuple(licences)
        )


def open_slots(rng: Random, new_id: NewId, clinicians: list[Clinician]) -> Iterator[Slot]:
    """Two a day for each clinician. No two of a specialty start together, so that one is always the earliest."""
    for specialty, ahead in cross(SPECIALTIES, DAYS_OPEN):
        team = 2 * [clinician for clinician in clinicians if clinician.specialty == specialty]
        for clinician, starts in zip(team, rng.sample(TIMES, len(team)), strict=True):
            yield Slot(new_id("S"), clinician.id, specialty, TODAY + timedelta(days=ahead), starts)
