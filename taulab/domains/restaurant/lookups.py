"""How guests say who they are and which reservation they mean, and how the reference agent finds it."""

from random import Random
from typing import Self

from taulab.domains.restaurant import tools
from taulab.domains.restaurant.floor import Area
from taulab.domains.restaurant.world import Diner, Guest, Reservation
from taulab.kit import Description, Desk, Introduction, State, day, describe_one

PLACES: dict[Area, str] = {
    "dining room": "in the dining room",
    "terrace": "on the terrace",
    "gallery": "in the gallery",
}


class ByContact(Introduction):
    name: str
    contact: str
    say = (
        "You are {name}, and the restaurant knows you by {contact}. You do not have your own booking references.",
        "Your name is {name}, and you book under {contact}. You never note down your own booking references.",
        "You are {name}; the contact on your account is {contact}. You have lost your own confirmations.",
        "You are a guest called {name}, on file with {contact}. You cannot find your own booking references.",
    )

    @classmethod
    def sample(cls, db: State, me: Guest, rng: Random) -> Self:
        return cls(me.name, rng.choice((me.email, me.phone)))

    def identify(self, desk: Desk) -> Guest:
        return desk.only(desk.call(tools.find_guest, contact=self.contact))


def clues(reservation: Reservation) -> tuple[str, ...]:
    return reservation.occasion or "table", f"on {day(reservation.day)}"


def some_reservation(db: State, me: Guest, rng: Random, at_least: int = 1) -> tuple[Reservation, Description]:
    return describe_one(rng, db.where(Reservation, guest_id=me.id), clues, lambda held: held.party_size >= at_least)


def find_reservation(desk: Desk, me: Guest, description: Description) -> Reservation:
    return desk.pick(description, desk.call(tools.list_reservations, guest_id=me.id), clues)


def called(diner: Diner) -> str:
    return "yourself" if diner.relation == "self" else f"your {diner.relation} {diner.name}"


def find_diner(desk: Desk, me: Guest, words: str) -> Diner:
    return desk.only(desk.call(tools.list_diners, guest_id=me.id), lambda diner: called(diner) == words)
