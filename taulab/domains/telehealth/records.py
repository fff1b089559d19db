"""The patients' side of the world, and what is always true of it."""

from datetime import date, datetime
from typing import Literal, get_args

from taulab.domains.telehealth.clinic import TODAY, Drug, Region, Slot, Specialty
from taulab.kit import Row, State, Value, invariant

Scope = Literal["appointments", "prescriptions", "records"]
Sign = Literal["temperature", "blood_pressure", "oxygen"]

SCOPES: tuple[Scope, ...] = get_args(Scope)


class Member(Row):
    """An adult with an account. `patient_id` is their own chart."""

    name: str
    born: date
    patient_id: str


class Referral(Value):
    specialty: Specialty
    last_day: date


class Patient(Row):
    name: str
    born: date
    home_state: Region
    allergic_to_families: frozenset[str] = frozenset()
    referrals: tuple[Referral, ...] = ()


class Proxy(Row):
    """A member's authority to act for another patient."""

    patient_id: str
    member_id: str
    member_name: str
    basis: Literal["guardian", "consent"]
    scopes: frozenset[Scope]
    last_day: date | None = None


class Appointment(Row):
    patient_id: str
    clinician_id: str
    specialty: Specialty
    starts: datetime
    away_in: Region | None = None
    status: Literal["booked", "cancelled"] = "booked"
    fee_cents: int = 0


class Medicine(Row):
    patient_id: str
    drug_id: str
    name: str
    family: str
    prescribed_here: bool
    refills_left: int = 0
    supply_ends: date | None = None
    pharmacy_id: str | None = None
    stopped_on: date | None = None
    pharmacist_review_requested: bool = False


class LabResult(Row):
    patient_id: str
    test: str
    taken_on: date
    reviewed_by_clinician: bool
    sent_to: frozenset[str] = frozenset()


class NursePage(Row):
    patient_id: str
    sign: Sign
    reading: float


def proxy_id(patient_id: str, member_id: str) -> str:
    return f"{patient_id}-{member_id}"


def age(patient: Patient) -> int:
    born = patient.born
    return TODAY.year - born.year - ((TODAY.month, TODAY.day) < (born.month, born.day))


@invariant
def nobody_is_double_booked(db: State) -> bool:
    visits = db.where(Appointment, status="booked")
    diary = [(who, visit.starts) for visit in visits for who in (visit.patient_id, visit.clinician_id)]
    diary += [(slot.clinician_id, datetime.combine(slot.day, slot.starts)) for slot in db.where(Slot)]
    return len(set(diary)) == len(diary)


@invariant
def medicines_match_the_formulary(db: State) -> bool:
    drugs = {drug.id: (drug.name, drug.family) for drug in db.where(Drug)}
    return all(drugs[medicine.drug_id] == (medicine.name, medicine.family) for medicine in db.where(Medicine))


@invariant
def nobody_is_their_own_proxy(db: State) -> bool:
    own = {member.id: member.patient_id for member in db.where(Member)}
    return all(own[proxy.member_id] != proxy.patient_id for proxy in db.where(Proxy))
