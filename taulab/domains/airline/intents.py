"""Who the customers are, and their requests about bookings whose flights stay as they are."""

from dataclasses import replace
from datetime import timedelta
from random import Random
from typing import Self

from taulab.domains.airline import terms, tools
from taulab.domains.airline.lookups import Paying, described, find_blame, find_trip, reports, some_trip
from taulab.domains.airline.network import FARES, NOW, TODAY, Fare, is_irregular, price
from taulab.domains.airline.terms import REFUNDS_BEST_FIRST, Refund
from taulab.domains.airline.tools import BookingDetails
from taulab.domains.airline.world import Booking, Customer, flights_of
from taulab.kit import Description, Desk, Intent, Introduction, Reject, State, choose, transfer_to_human

_FARE_NAMES = {fare: fare.title() for fare in FARES}
_WORST_TERMS: dict[Refund, str] = {
    "original_payment": "You go ahead only if the money goes back to your card; travel credit will not do",
    "travel_credit": "You ask for the money back on your card and would settle for travel credit, but not for nothing",
    "no_refund": "You ask for the money back on your card, or else travel credit, but go ahead even if you get nothing",
}


class ByEmail(Introduction):
    name: str
    email: str
    say = (
        "You are {name}, and you book your flights under {email}. You do not have your booking references to hand.",
        "Your name is {name}, and the airline writes to you at {email}. You never note your own booking references.",
        "You are {name}; your login is {email}. You cannot find the references of your own bookings.",
        "You are a passenger called {name}, registered as {email}. You deleted your confirmation emails.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        return cls(me.name, me.email)

    def identify(self, desk: Desk) -> Customer:
        return desk.only(desk.call(tools.find_customer, email_or_number=self.email))


class ByNumber(Introduction):
    name: str
    number: str
    say = (
        "You are {name}, frequent flyer {number}. You do not remember your own booking references.",
        "Your name is {name}, and your frequent-flyer card reads {number}. It is the only number you have with you.",
        "You are {name}. You know your frequent-flyer number, {number}, by heart, but none of your booking references.",
        "You are a passenger called {name}, with the frequent-flyer number {number}. You forget which email you used.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        return cls(me.name, me.id)

    def identify(self, desk: Desk) -> Customer:
        return desk.only(desk.call(tools.find_customer, email_or_number=self.number))


def give_up(desk: Desk, details: BookingDetails, worst: Refund, traveller: str | None = None) -> Refund | None:
    """Cancel the booking, or one traveller's part of it, on the best terms that the customer accepts."""
    find_blame(desk, details)
    tool, who = (tools.remove_traveller, {"full_name": traveller}) if traveller else (tools.cancel_booking, {})
    acceptable = REFUNDS_BEST_FIRST[: REFUNDS_BEST_FIRST.index(worst) + 1]
    return next((r for r in acceptable if desk.attempt(tool, booking_id=details.booking.id, refund=r, **who)), None)


class _Cancel(Intent):
    trip: Description
    worst: Refund
    goal = tools.cancel_booking
    phrases = {"worst": _WORST_TERMS}

    def serve(self, desk: Desk, me: Customer) -> None:
        details = find_trip(desk, me, self.trip)
        if give_up(desk, details, self.worst) in ("original_payment", "travel_credit"):
            desk.tell_money(f"the refund for the {self.trip}", sum(p.paid_cents for p in details.payments))


class Cancel(_Cancel):
    mood = "disappointment"
    say = (
        "Your plans have fallen through, so you want to cancel your {trip}, for everyone on it. {worst}. Ask how much "
        "comes back. If it cannot be done on those terms, leave the booking exactly as it is.",
        "You cannot get the time off for your {trip}. Ask to cancel the whole booking and to be told the amount of "
        "any refund. {worst}. Otherwise the booking stays untouched.",
        "There is no longer any reason to make your {trip}, so call off the entire booking. {worst}. You want to hear "
        "the sum that is returned, if any. Should your terms not be met, you want nothing done to it.",
        "You have decided against your coming {trip} and want it cancelled outright. {worst}. Have the agent state "
        "what you get back. If that is not possible, keep the booking and take no alternative.",
    )
    revise = (
        "keep that one, and cancel your {trip} instead, on the same terms.",
        "you mixed up your bookings. The one to cancel is your {trip}; the rest of what you said stands.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        return cls(some_trip(db, me, rng, "ordinary")[1], rng.choice(REFUNDS_BEST_FIRST))

    def revised(self, db: State, me: Customer, rng: Random) -> Self:
        first = described(db, me, self.trip)
        return replace(self, trip=some_trip(db, me, rng, "ordinary", lambda booking: booking != first)[1])


class CancelDisrupted(_Cancel):
    mood = "exasperation"
    say = (
        "You have been told that your {trip} is disrupted, and you hold the airline responsible. You want the booking "
        "cancelled, not rebooked. {worst}. Ask what the refund comes to. If your terms are refused, leave it for now.",
        "With its flights in a mess, your {trip} is no longer worth making. Cancel all of it, and turn down other "
        "flights. {worst}. Find out how much you get back. Failing that, have nothing done to the booking.",
        "An alert says that your {trip} will not run as booked, and you have lost patience. Ask to cancel it for "
        "everyone, and ask the amount returned. {worst}. If that cannot be had, the booking stays as it is; you want "
        "no other flights.",
        "The trouble with your {trip} is, you are certain, the airline's doing. You want out of the whole booking and "
        "want to hear the refund. {worst}. If the agent cannot do that, change nothing, not even the flights.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        return cls(some_trip(db, me, rng, "disrupted")[1], rng.choice(REFUNDS_BEST_FIRST[:2]))


class DropTraveller(Intent):
    trip: Description
    traveller: str
    worst: Refund
    goal = tools.remove_traveller
    mood = "sorrow"
    phrases = {"worst": _WORST_TERMS}
    say = (
        "Not everyone can make your {trip} after all. Have the ticket in the name of {traveller} taken off the "
        "booking, with the rest left as it is. {worst}. Ask how much comes back. If it cannot be done so, change "
        "nothing.",
        "Work has got in the way for one of the party on your {trip}. Ask to cancel only the seat held for "
        "{traveller}, and to be told any refund. {worst}. Otherwise the whole booking stays.",
        "The seat booked for {traveller} on your {trip} will not be used. Ask to give up that one seat; the rest of "
        "the party still flies. {worst}. You want to hear the amount returned, if any. If you are refused, let it be.",
        "You need one name, {traveller}, removed from your {trip}, and no other change. {worst}. Find out what you "
        "get back. Should that not work, leave everyone on the booking.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        booking, trip = some_trip(db, me, rng, "ordinary", lambda booking: len(booking.travellers) > 1)
        traveller = me.name if rng.random() < 0.25 else rng.choice(sorted(booking.travellers - {me.name}))
        return cls(trip, traveller, rng.choice(REFUNDS_BEST_FIRST))

    def serve(self, desk: Desk, me: Customer) -> None:
        details = find_trip(desk, me, self.trip)
        if give_up(desk, details, self.worst, self.traveller) in ("original_payment", "travel_credit"):
            desk.tell_money(f"the refund for {self.traveller}", details.booking.fare_per_traveller_cents)


def _upgrade_cost(details: BookingDetails, fare: Fare) -> int:
    booking = details.booking
    return (price(details.flights, fare) - booking.fare_per_traveller_cents) * len(booking.travellers)


class Upgrade(Intent):
    trip: Description
    fare: Fare
    budget: int
    paying: Paying
    goal = tools.change_fare
    mood = "excitement"
    phrases = {"fare": _FARE_NAMES}
    say = (
        "You have had a bonus and would like everyone on your {trip} moved up to {fare}, on the same flights. Ask "
        "what that costs in all, and go ahead only if it is {budget:money} or less, paying with {paying}. Otherwise "
        "keep the fare you have.",
        "Find out the total price of upgrading your whole booking for the {trip} to {fare}. Up to and including "
        "{budget:money} you take it, with {paying}; above that, or if it is refused, you change nothing.",
        "As a treat, you want the {fare} fare for all travellers on your {trip}. Have the agent tell you the total "
        "extra. Your limit is {budget:money}, to come from {paying}. If it is more, or is not possible, leave the "
        "booking alone.",
        "You regret not booking {fare} for your {trip}. Ask the full cost of switching the booking to it, and agree "
        "if that is at most {budget:money}, using {paying}. No other fare or flight interests you.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        booking, trip = some_trip(db, me, rng, "ordinary", lambda booking: booking.fare != "business")
        fare = rng.choice(FARES[FARES.index(booking.fare) + 1 :])
        cost = _upgrade_cost(BookingDetails(booking, flights_of(db, booking), []), fare)
        budget = max(1, cost // 2500 + rng.choice([-1, 1, 1, 2, 4])) * 2500
        return cls(trip, fare, budget, Paying.sample(db, me, rng))

    def serve(self, desk: Desk, me: Customer) -> None:
        details = find_trip(desk, me, self.trip)
        cost = _upgrade_cost(details, self.fare)
        if cost <= 0 or (cost > self.budget and details.booking.day == TODAY):
            raise Reject("the price of the upgrade need not be stated")
        change = {"booking_id": details.booking.id, "fare": self.fare}
        method = self.paying.methods(desk, me, cost)[0]
        if cost > self.budget or desk.attempt(tools.change_fare, payment_method_id=method, **change) is not None:
            desk.tell_money(f"the price of upgrading the {self.trip}", cost)


class Downgrade(Intent):
    trip: Description
    fare: Fare
    goal = tools.change_fare
    mood = "discouragement"
    phrases = {"fare": _FARE_NAMES}
    say = (
        "Money is tight, so ask to drop your {trip} to the {fare} fare and have the difference back. If that is "
        "refused, keep the booking as it is; you will not cancel and book again.",
        "Your employer will only cover {fare} tickets. Ask to move your {trip} down to that fare, on the same "
        "booking, for a partial refund. If you cannot, you will bear the cost and change nothing.",
        "You feel you overspent on your {trip} and want the booking switched to {fare}, with the saving returned. "
        "Take no for an answer, and do not risk the seats by cancelling.",
        "A car repair has eaten your savings. See whether your {trip} can become a {fare} booking, with the "
        "difference refunded. It is that or nothing.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        booking, trip = some_trip(db, me, rng, "ordinary", lambda booking: booking.fare != "saver")
        return cls(trip, rng.choice(FARES[: FARES.index(booking.fare)]))

    def serve(self, desk: Desk, me: Customer) -> None:
        details = find_trip(desk, me, self.trip)
        methods = desk.call(tools.list_payment_methods, customer_id=me.id)
        card = next(method.id for method in methods if method.id == details.payments[0].payment_method_id)
        desk.attempt(tools.change_fare, booking_id=details.booking.id, fare=self.fare, payment_method_id=card)


class AddBags(Intent):
    trip: Description
    count: int
    haggles: bool
    paying: Paying
    goal = tools.add_bags
    mood = "nervousness"
    phrases = {
        "count": {1: "one checked bag", 2: "two checked bags", 3: "three checked bags"},
        "haggles": {
            True: "You think that bags ought to be included and say so, but pay if they are not",
            False: "You do not mind a fee",
        },
    }
    say = (
        "You are taking presents on your {trip}, so add {count} to whatever is on the booking. {haggles}. Use "
        "{paying}, and ask what you are charged in all. If you cannot add exactly that on your present flights, add "
        "nothing and change nothing.",
        "Packing for your {trip} got out of hand: you need {count} on top of any already booked. {haggles}. A charge "
        "goes on {paying}, and you want to hear its total. If the request is refused, even in part, you will ship "
        "everything and leave the booking alone.",
        "You have work equipment to bring on your {trip}. Ask for {count} more than the booking has now. {haggles}. "
        "Pay with {paying}, and have any total read out. It is all or nothing, and you will not alter the flights or "
        "the fare for it.",
        "Have a further {count} put on the booking for your {trip}, and ask the total fee, if there is one. "
        "{haggles}; pay with {paying}. Should that not be allowed in full, you want no change of any kind.",
    )
    revise = (
        "you can pack tighter, so add just {count}, on the same terms.",
        "adding only {count} will be enough; the rest stands.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        trip = some_trip(db, me, rng, "ordinary")[1]
        return cls(trip, rng.choice([1, 2, 2, 3, 3]), rng.random() < 0.35, Paying.sample(db, me, rng))

    def revised(self, db: State, me: Customer, rng: Random) -> Self:
        return replace(self, count=choose(rng, range(1, self.count)))

    def serve(self, desk: Desk, me: Customer) -> None:
        booking = find_trip(desk, me, self.trip).booking
        free = terms.free_bags(booking.fare, me.tier, len(booking.travellers))
        due = terms.bag_charge(booking.checked_bags, self.count, free)
        bags = {"booking_id": booking.id, "count": self.count}
        for cents in dict.fromkeys([0, due] if self.haggles else [due]):
            for method in self.paying.methods(desk, me, cents) if cents else [None]:
                if desk.attempt(tools.add_bags, charge_cents=cents, payment_method_id=method, **bags):
                    if cents:
                        desk.tell_money(f"the bag fees for the {self.trip}", cents)
                    return


class ClaimForDelay(Intent):
    trip: Description
    goal = tools.pay_compensation
    mood = "bitterness"
    say = (
        "A flight on your recent {trip} was badly late. Ask for whatever compensation is due for the booking, in any "
        "form, and ask how much it is. If none is due, drop the matter.",
        "You lost hours to a delay on your {trip} and blame the airline. Claim compensation for everyone on the "
        "booking, and have the total read out. Travel credit is fine, and a refusal ends it.",
        "You are still sore about the long delay during your {trip}. You want the airline to make up for it as its "
        "rules provide, and to tell you the total. If the agent says that nothing is owed, accept that.",
        "A friend says that the delay you sat through on your {trip} should be worth something. Ask for it, take what "
        "is offered and find out the sum. If the answer is no, move on.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        return cls(some_trip(db, me, rng, "flown")[1])

    def serve(self, desk: Desk, me: Customer) -> None:
        details = find_trip(desk, me, self.trip)
        for flight in filter(is_irregular, details.flights):
            terms.blame_for(flight, reports(desk))
        cents = (terms.compensation(details.flights) or terms.LONG_DELAY_CENTS) * len(details.booking.travellers)
        if desk.attempt(tools.pay_compensation, booking_id=details.booking.id, amount_cents=cents):
            desk.tell_money(f"the compensation for the {self.trip}", cents)


class CancelForAnother(Intent):
    relation: str
    reference: str
    goal = tools.cancel_booking
    mood = "helplessness"
    say = (
        "Your {relation} is stuck in meetings and asked you to cancel their booking {reference}, made on their own "
        "account, for whatever refund there is. Press the point once, and give up if the agent still says no.",
        "As a favour, try to cancel booking {reference}, which your {relation} holds on their own account, on any "
        "terms. If you are not allowed to, they can call themselves.",
        "Your {relation} texted you their booking reference, {reference}, and wants that trip cancelled, refund or "
        "not. Say that you have their permission. If that is not enough, move on.",
        "You promised your {relation} to call off their trip, reference {reference}, whatever they get back. Ask, and "
        "accept it if only they can do that.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        bookings = db.where(Booking, day=TODAY + timedelta(days=rng.randint(4, 8)))
        booking = choose(rng, [booking for booking in bookings if booking.customer_id != me.id])
        return cls(rng.choice(["manager", "sister-in-law", "business partner", "cousin"]), booking.id)

    def serve(self, desk: Desk, me: Customer) -> None:
        details = desk.call(tools.get_booking, booking_id=self.reference)
        refund = terms.best_refund(details.booking.fare, NOW - details.booking.booked_at, find_blame(desk, details))
        desk.attempt(tools.cancel_booking, booking_id=self.reference, refund=refund)


class ReportBag(Intent):
    trip: Description
    mishap: str
    goal = transfer_to_human
    mood = "desperation"
    last = True
    say = (
        "A suitcase that you checked on your {trip} {mishap}. You want the airline to deal with it. It is the only "
        "thing about that trip you care to raise.",
        "Report that a bag you checked in for your {trip} {mishap}. You expect someone to take it in hand, and you "
        "claim nothing else for that journey.",
        "On your {trip}, a checked bag of yours {mishap}. Tell the agent and ask what happens now. You want nothing "
        "else for that trip.",
        "You have a complaint about your {trip}, and only one: a case you handed over at the desk {mishap}. You want "
        "it looked into.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        mishaps = ["never turned up", "came back split down one side", "arrived crushed, with a wheel torn off"]
        return cls(some_trip(db, me, rng, "flown", lambda booking: booking.checked_bags > 0)[1], rng.choice(mishaps))

    def serve(self, desk: Desk, me: Customer) -> None:
        desk.call(transfer_to_human, summary=f"A checked bag on the {self.trip} {self.mishap}.")
