"""A world of 390 members, with their children, parents and friends."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, timedelta
from random import Random

from taulab.domains.telehealth import care, clinic
from taulab.domains.telehealth.clinic import NOW, REGIONS, SPECIALTIES, TIMES, TODAY, Region
from taulab.domains.telehealth.records import (
    SCOPES,
    Appointment,
    LabResult,
    Medicine,
    Member,
    Patient,
    Proxy,
    Referral,
    proxy_id,
)
from taulab.kit import Person, Row, id_maker, people

MEMBERS = 390

# Each of these has values on both sides of a limit in the policy, and on it.
_CHILD_AGES = (6, 9, 11, 13, 13, 14, 16, 17, 17, 18)
_CONSENT_DAYS = (-40, -1, 0, 45, 120, 200, 260, 330)
_SUPPLY_DAYS = (0, 1, 1, 2, 2, 2, 3, 5, 7, 7, 8, 16)
_STOPPED_DAYS = (5, 14, 15, 60)
_REFERRAL_DAYS = (-9, 4, 7, 40, 75, 120)
_VISIT_DAYS = (0, 1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
_TESTS = ("cholesterol test", "thyroid test", "iron test", "blood count")


def build(rng: Random) -> Iterator[Row]:
    return _Builder(rng).rows()


def _in_days(days: int) -> date:
    return TODAY + timedelta(days=days)


class _Builder:
    def __init__(self, rng: Random) -> None:
        self.rng, self.new_id = rng, id_maker(rng)
        employed = len(SPECIALTIES) * clinic.CLINICIANS_PER_SPECIALTY
        persons = people(rng, employed + 3 * MEMBERS)
        self.persons = persons[employed:]
        self.clinicians = list(clinic.staff(rng, self.new_id, persons[:employed]))
        self.slots = list(clinic.open_slots(rng, self.new_id, self.clinicians))
        self.drugs, self.pharmacies = list(clinic.formulary(self.new_id)), clinic.pharmacies(self.new_id)
        self.busy = {(slot.clinician_id, datetime.combine(slot.day, slot.starts)) for slot in self.slots}

    def rows(self) -> Iterator[Row]:
        yield from (*self.clinicians, *self.slots, *self.drugs, *self.pharmacies)
        members = []
        for place in range(MEMBERS):
            adult, child, elder = self.persons[3 * place : 3 * place + 3]
            own = self._patient(adult.name, adult.born, self.rng.choice(REGIONS))
            members.append(Member(self.new_id("M"), adult.name, adult.born, own.id))
            yield from (members[-1], *self._chart(own), *self._family(members[-1], own.home_state, child, elder))
        for member in members:
            for friend in self.rng.sample(members, self.rng.choice([0, 0, 1, 2])):
                if friend != member:
                    yield self._consent(member.patient_id, friend)

    def _family(self, member: Member, home: Region, child: Person, elder: Person) -> Iterator[Row]:
        rng, surname = self.rng, member.name.split()[1]
        name = f"{child.name.split()[0]} {surname}"
        if 1970 <= member.born.year <= 1995 and name != member.name:
            years = rng.choice(_CHILD_AGES)
            born = TODAY.replace(year=TODAY.year - years) - timedelta(days=rng.choice([0, 40, 170, 300, 363]))
            patient = self._patient(name, born, home)
            yield from self._chart(patient)
            yield Proxy(
                proxy_id(patient.id, member.id), patient.id, member.id, member.name, "guardian", frozenset(SCOPES)
            )
        if member.born.year >= 1965 and rng.random() < 0.6:
            born = member.born - timedelta(days=rng.randint(23 * 365, 30 * 365))
            patient = self._patient(elder.name, born, rng.choice([home, rng.choice(REGIONS)]))
            yield from (*self._chart(patient), self._consent(patient.id, member))

    def _consent(self, patient_id: str, member: Member) -> Proxy:
        scopes = frozenset(self.rng.sample(SCOPES, self.rng.choice([1, 2, 2, 3, 3])))
        last_day = _in_days(self.rng.choice(_CONSENT_DAYS))
        return Proxy(proxy_id(patient_id, member.id), patient_id, member.id, member.name, "consent", scopes, last_day)

    def _patient(self, name: str, born: date, home: Region) -> Patient:
        rng = self.rng
        referrals = tuple(
            Referral(specialty, _in_days(rng.choice(_REFERRAL_DAYS)))
            for specialty in ("dermatology", "cardiology")
            if rng.random() < 0.8
        )
        allergies = frozenset(drug.family for drug in rng.sample(self.drugs, rng.choice([0, 0, 1])))
        return Patient(self.new_id("P"), name, born, home, allergies, referrals)

    def _chart(self, patient: Patient) -> Iterator[Row]:
        yield from (patient, *self._medicines(patient), *self._appointments(patient))
        for days in self.rng.sample(range(2, 60), self.rng.randint(1, 2)):
            reviewed = days > 20 or self.rng.random() < 0.4
            yield LabResult(self.new_id("L"), patient.id, self.rng.choice(_TESTS), _in_days(-days), reviewed)

    def _medicines(self, patient: Patient) -> Iterator[Medicine]:
        rng = self.rng
        nearby = [pharmacy for pharmacy in self.pharmacies if pharmacy.state == patient.home_state]
        by_family = {drug.family: drug for drug in rng.sample(self.drugs, rng.randint(2, 4))}
        for place, drug in enumerate(by_family.values()):
            medicine = Medicine(
                self.new_id("RX"), patient.id, drug.id, drug.name, drug.family, not drug.over_the_counter
            )
            if place and rng.random() < 0.4:
                yield replace(medicine, stopped_on=_in_days(-rng.choice(_STOPPED_DAYS)))
            elif drug.over_the_counter:
                yield medicine
            else:
                refills, ends = rng.choice([0, 1, 1, 2, 3, 3, 4, 5]), _in_days(rng.choice(_SUPPLY_DAYS))
                yield replace(medicine, refills_left=refills, supply_ends=ends, pharmacy_id=rng.choice(nearby).id)

    def _appointments(self, patient: Patient) -> Iterator[Appointment]:
        rng = self.rng
        for days in dict.fromkeys(rng.sample(_VISIT_DAYS, rng.randint(1, 3))):
            starts = datetime.combine(_in_days(days), rng.choice(TIMES[7:10] if days == 1 else TIMES))
            able = [
                clinician
                for clinician in self.clinicians
                if (clinician.id, starts) not in self.busy
                and care.is_licensed(clinician, patient.home_state, starts.date())
                and care.suits_age(clinician, patient)
                and care.is_referred(patient, clinician.specialty, starts.date())
            ]
            if able and starts > NOW:
                clinician = rng.choice(able)
                self.busy.add((clinician.id, starts))
                yield Appointment(self.new_id("A"), patient.id, clinician.id, clinician.specialty, starts)
