"""What the shop's customers want."""

from dataclasses import replace
from random import Random
from typing import Any, Self

from taulab.domains.retail import tools
from taulab.domains.retail.lookups import (
    find_item,
    find_method,
    find_product,
    is_delivered,
    is_on_its_way,
    refund_options,
    some_item,
    some_variant,
    two_cards,
    variants_in_stock,
)
from taulab.domains.retail.policy import restocking_fee
from taulab.domains.retail.world import TODAY, Customer, Item, Order, Product, Reason, Variant
from taulab.kit import (
    Address,
    Description,
    Desk,
    Intent,
    Introduction,
    State,
    Tool,
    choose,
    some_address,
    transfer_to_human,
)

_REFUND_WISHES = {
    True: "You ask for all of it to go on the card you paid with, but accept the shop's own way if that is refused",
    False: "You are happy for the money to go back however the shop normally sends it",
}


class ByEmail(Introduction):
    name: str
    email: str
    say = (
        "You are {name}, and your account is under {email}. You do not have your own order numbers to hand.",
        "Your name is {name} and you shop with the email {email}. You never keep your own order numbers.",
        "You are {name}; you sign in with {email}. You deleted the emails with your own order numbers.",
        "You are a customer called {name}, registered as {email}. You cannot find your own order numbers.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        return cls(me.name, me.email)

    def identify(self, desk: Desk) -> Customer:
        return desk.only(desk.call(tools.find_customer_by_email, email=self.email))


class ByName(Introduction):
    name: str
    zip_code: str
    say = (
        "You are {name}, with zip code {zip_code} on your account. You forget which email you used.",
        "Your name is {name}, and the shop has your zip code as {zip_code}. You do not recall your login.",
        "You are {name}. The zip code on your account is {zip_code}; you would rather not give an email.",
        "You are a customer called {name}, on file under zip code {zip_code}. You are not sure of your email.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        return cls(me.name, me.address.zip_code)

    def identify(self, desk: Desk) -> Customer:
        return desk.only(desk.call(tools.find_customer_by_name, full_name=self.name, zip_code=self.zip_code))


def _cancel(desk: Desk, owner_id: str, item: Item, *, prefers_card: bool) -> bool:
    options = refund_options(desk, owner_id, item, item.paid_cents, prefers_card=prefers_card)
    return any(desk.attempt(tools.cancel_item, item_id=item.id, refunds=refunds) for refunds in options)


def _send_back(desk: Desk, me: Customer, item: Item, reason: Reason, *, prefers_card: bool) -> int | None:
    """Return the item on the best terms that the policy allows, and give the amount refunded."""
    fee = restocking_fee(item, desk.call(tools.get_product, product_id=item.product_id).product, reason)
    for cents in dict.fromkeys([item.paid_cents, item.paid_cents - fee]):
        for refunds in refund_options(desk, me.id, item, cents, prefers_card=prefers_card):
            if desk.attempt(tools.return_item, item_id=item.id, reason=reason, refunds=refunds):
                return cents
    return None


def _pay_by_card(desk: Desk, me: Customer, tool: Tool[Any], cards: tuple[str, str], **arguments: str) -> bool:
    return any(desk.attempt(tool, payment_method_id=find_method(desk, me, card).id, **arguments) for card in cards)


class Cancel(Intent):
    item: Description
    motive: str
    prefers_card: bool
    goal = tools.cancel_item
    phrases = {"prefers_card": _REFUND_WISHES}
    say = (
        "{motive}, so you want to cancel the {item}, and nothing else in that order. {prefers_card}. If it is too "
        "late to cancel, you will keep it.",
        "Cancel just the {item}. {motive}. {prefers_card}. Should cancelling be impossible, let it come.",
        "You no longer want the {item} that is still to arrive. {motive}. Ask to cancel that one item, and drop the "
        "matter if it cannot be done. {prefers_card}.",
        "{motive}, and the {item} has not come yet, so ask to call off that item alone. {prefers_card}. If they say "
        "no, leave it be.",
    )
    revise = (
        "keep that one, and cancel the {item} instead, on the same terms.",
        "you named the wrong thing. The one to cancel is the {item}; the rest of what you said stands.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        motives = ["You have just been given one", "Money is tight this month", "A neighbour is selling one for less"]
        return cls(some_item(db, me, rng, is_on_its_way)[1], rng.choice(motives), rng.random() < 0.4)

    def revised(self, db: State, me: Customer, rng: Random) -> Self:
        return replace(self, item=some_item(db, me, rng, is_on_its_way)[1])

    def serve(self, desk: Desk, me: Customer) -> None:
        _cancel(desk, me.id, find_item(desk, me, self.item), prefers_card=self.prefers_card)


class Return(Intent):
    item: Description
    reason: Reason
    prefers_card: bool
    goal = tools.return_item
    mood = "disappointment"
    phrases = {
        "reason": {"faulty": "arrived with a defect", "unwanted": "has nothing wrong with it, but you never use it"},
        "prefers_card": _REFUND_WISHES,
    }
    say = (
        "The {item} {reason}. You want to send it back. Ask for a full refund, but accept a fee if there is one. "
        "{prefers_card}. Ask what the refund comes to in all. If it cannot be returned, keep it.",
        "You want your money back for the {item}, which {reason}. If the shop must keep a fee, so be it. "
        "{prefers_card}. Have the agent tell you the total refund. If a return is ruled out, you want nothing else.",
        "Return the {item}: it {reason}. You would like every cent back, though a fee will not stop you. "
        "{prefers_card}. You want to hear the total you are getting. If the return is refused, let it go.",
        "The {item} {reason}, so it is going back if the shop will take it, even for a fee; if not, it stays with "
        "you. {prefers_card}. Find out how much you get back altogether.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        reasons: list[Reason] = ["faulty", "unwanted", "unwanted"]
        return cls(some_item(db, me, rng, is_delivered)[1], rng.choice(reasons), rng.random() < 0.4)

    def serve(self, desk: Desk, me: Customer) -> None:
        item = find_item(desk, me, self.item)
        if cents := _send_back(desk, me, item, self.reason, prefers_card=self.prefers_card):
            desk.tell_money(f"the refund for the {item.name}", cents)


class _Swap(Intent):
    item: Description
    colour: str
    size: str
    card: str
    spare_card: str

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        item, description = some_item(db, me, rng, is_delivered if cls.goal is tools.exchange_item else is_on_its_way)
        wanted = some_variant(db, rng, item.product_id, unlike=item)
        return cls(description, wanted.colour, wanted.size, *two_cards(db, me, rng))

    def revised(self, db: State, me: Customer, rng: Random) -> Self:
        product = choose(rng, db.where(Product, name=self.item.clues[0]))
        wanted = some_variant(db, rng, product.id)
        return replace(self, colour=wanted.colour, size=wanted.size)

    def serve(self, desk: Desk, me: Customer) -> None:
        item = find_item(desk, me, self.item)
        variants = variants_in_stock(desk, item.product_id)
        wanted = desk.only(variants, lambda variant: (variant.colour, variant.size) == (self.colour, self.size))
        _pay_by_card(desk, me, self.goal, (self.card, self.spare_card), item_id=item.id, variant_id=wanted.id)


class Exchange(_Swap):
    goal = tools.exchange_item
    mood = "frustration"
    say = (
        "The {item} that you received is fine but does not suit you. Exchange it for the {size} one in {colour}. "
        "Settle any difference on your {card}, or on your {spare_card} if that cannot be used. If no exchange is "
        "possible, keep it; you do not want a refund.",
        "Now that the {item} is here, you wish you had picked the {size} one in {colour}. Ask to swap it, with any "
        "difference on your {card}, failing that your {spare_card}. If you cannot swap it, you will live with it.",
        "You would like to trade the {item} for the same thing in {colour}, {size}. It is not damaged. Any difference "
        "in price goes on your {card}; only if that is refused, use your {spare_card}. It is that exchange or nothing.",
        "Your family thinks the {size} one in {colour} would be better than the {item} you have at home. Exchange it "
        "if you may, and otherwise keep it. Use your {card} for the difference, with your {spare_card} as a backup.",
    )
    revise = (
        "you want the {size} one in {colour} instead.",
        "make it the {size} one in {colour}, paid for in the same way.",
    )


class ChangeItem(_Swap):
    goal = tools.change_item
    mood = "nervousness"
    say = (
        "You clicked the wrong option for the {item}, which has not arrived yet. Have it changed to the {size} one in "
        "{colour}, with any difference on your {card}, or your {spare_card} if that will not do. If it is too late, "
        "leave the item as it is.",
        "Before the {item} reaches you, you want it switched to the {size} one in {colour}. Put the difference on "
        "your {card}, or else your {spare_card}. If it cannot be switched, take it as ordered.",
        "The {item} you are waiting for is a present, and you have learned that the {size} one in {colour} would go "
        "down better. Ask for that change, and no other remedy. Your {card} settles any difference; if it is turned "
        "down, your {spare_card} does.",
        "You ordered the {item} in a hurry and meant the {size} one in {colour}. Get it corrected if that is still "
        "possible, and do nothing if not. For the difference offer your {card} first and your {spare_card} second.",
    )
    revise = (
        "on reflection, the {size} one in {colour} is the one you want.",
        "ask for the {size} one in {colour}, and keep the rest the same.",
    )


class TradeForOtherProduct(Intent):
    item: Description
    product: str
    colour: str
    size: str
    goal = tools.exchange_item
    mood = "argumentativeness"
    say = (
        "The {item} works, but a {product} would be more use to you. Ask to exchange it for the {size} {product} in "
        "{colour}, with the difference on your gift card. If that is not allowed, just return it, fee or no fee, "
        "refunded in the shop's usual way, and order nothing in its place. If even that is refused, keep it.",
        "You want to swap the {item}, which is in perfect condition, for a different product: the {product}, {size}, "
        "in {colour}, settling on your gift card. Failing that, send it back for whatever refund the shop gives, "
        "without buying the other, or keep it if you must.",
        "There is nothing wrong with the {item}, but you hope to trade it in for a {product} ({size}, {colour}), "
        "using your gift card for any difference. If the shop will not trade, forget the {product} and return yours "
        "on the shop's own terms, if it can be returned at all.",
        "You regret choosing the {item} over the {size} {product} in {colour}, though it has no fault. Ask for a "
        "straight swap, settled on your gift card. Your second choice is a plain return on any terms, with no new "
        "order; your last is to keep it.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        item, description = some_item(db, me, rng, is_delivered)
        in_stock = db.where(Variant, in_stock=True)
        wanted = choose(
            rng, [v for v in in_stock if v.product_id != item.product_id and v.price_cents < item.paid_cents]
        )
        return cls(description, db.get(Product, wanted.product_id).name, wanted.colour, wanted.size)

    def serve(self, desk: Desk, me: Customer) -> None:
        item = find_item(desk, me, self.item)
        variants = variants_in_stock(desk, find_product(desk, self.product).id)
        wanted = desk.only(variants, lambda variant: (variant.colour, variant.size) == (self.colour, self.size))
        gift_card = find_method(desk, me, "gift card")
        if not desk.attempt(tools.exchange_item, item_id=item.id, variant_id=wanted.id, payment_method_id=gift_card.id):
            _send_back(desk, me, item, "unwanted", prefers_card=False)


class PriceDrop(Intent):
    item: Description
    goal = tools.refund_price_drop
    mood = "bitterness"
    say = (
        "You have noticed that the {item} now sells for less than you paid. You are keeping it, but want the "
        "difference back, in whatever way the shop refunds, and want to be told how much it is. Take no for an answer.",
        "A friend just got the very same {item} for less. Ask for the difference, refunded as the shop sees fit, and "
        "ask the amount. You keep the item whatever the answer.",
        "The price of the {item} fell after you bought it. Ask the shop to make up the gap by its usual method, and "
        "to tell you the sum. If it will not, you do nothing more about that item.",
        "You feel you overpaid for the {item}, which is cheaper today. Request the difference, wherever the shop "
        "sends it, and have the figure read out. A refusal ends the matter; you will not give the item up.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        def is_cheaper_now(item: Item) -> bool:
            recent = (TODAY - db.get(Order, item.order_id).placed_on).days < 35
            return recent and db.get(Variant, item.variant_id).price_cents < item.paid_cents

        return cls(some_item(db, me, rng, is_cheaper_now)[1])

    def serve(self, desk: Desk, me: Customer) -> None:
        item = find_item(desk, me, self.item)
        variants = desk.call(tools.get_product, product_id=item.product_id).variants
        cents = item.paid_cents - desk.only(variants, lambda variant: variant.id == item.variant_id).price_cents
        (refunds,) = refund_options(desk, me.id, item, cents, prefers_card=False)
        if desk.attempt(tools.refund_price_drop, item_id=item.id, refunds=refunds):
            desk.tell_money(f"the price drop on the {item.name}", cents)


class Redirect(Intent):
    item: Description
    address: Address
    moved: bool
    goal = tools.change_delivery_address
    mood = "anxiety"
    phrases = {
        "moved": {
            True: "You have moved there for good, so it must become your home address on the account either way",
            False: "You are only staying there for a while, so the home address on your account must not change",
        }
    }
    say = (
        "You need the whole order with the {item} sent to {address}. If it cannot be redirected, let it go where it "
        "was going. {moved}. Any other order keeps its address.",
        "Ask for the order that includes the {item}, and only that order, to be delivered to {address}. {moved}. If "
        "the order is past redirecting, you will collect it yourself.",
        "Nobody will be at the delivery address when the order with the {item} comes, so have that one order go to "
        "{address}. {moved}. If the order cannot be changed, do not cancel it.",
        "The order containing the {item} should now go to {address}; no other order should. {moved}. A refusal to "
        "redirect it is something you can live with.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        return cls(some_item(db, me, rng, is_on_its_way)[1], some_address(rng), rng.random() < 0.5)

    def serve(self, desk: Desk, me: Customer) -> None:
        item = find_item(desk, me, self.item)
        desk.attempt(tools.change_delivery_address, order_id=item.order_id, address=self.address)
        if self.moved:
            desk.call(tools.change_home_address, customer_id=me.id, address=self.address)


class Buy(Intent):
    product: str
    size: str
    card: str
    spare_card: str
    goal = tools.place_order
    mood = "excitement"
    say = (
        "You want to order a new {product}, {size}, in whichever colour is cheapest among those in stock. Pay by gift "
        "card if it covers the whole price; if not, with your {card}, or your {spare_card} if that is refused. Ask "
        "what it costs.",
        "Treat yourself to a {size} {product}: the cheapest available, whatever the colour, and ask its price. Your "
        "gift card pays if it holds enough, otherwise your {card}, and as a last resort your {spare_card}.",
        "A birthday is coming up and you need one {product}, {size}. Colour does not matter, so take the lowest "
        "price in stock and ask what that is. Use the gift card only if it can pay for all of it, else your {card}; "
        "if that cannot be used, your {spare_card}.",
        "Buy a {product} in the {size} version, choosing the least expensive colour they have, and get the price. In "
        "order of preference you pay with your gift card (if it is enough alone), your {card}, your {spare_card}.",
    )
    revise = (
        "go for the {size} version instead, again the cheapest in stock and paid for by the same reasoning.",
        "you want the {size} one, still the cheapest available, with the same order of payment methods.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        orders = db.where(Order, customer_id=me.id)
        owned = {item.product_id for order in orders for item in db.where(Item, order_id=order.id)}
        product = choose(rng, [product for product in db.where(Product) if product.id not in owned])
        return cls(product.name, some_variant(db, rng, product.id).size, *two_cards(db, me, rng))

    def revised(self, db: State, me: Customer, rng: Random) -> Self:
        return replace(self, size=some_variant(db, rng, choose(rng, db.where(Product, name=self.product)).id).size)

    def serve(self, desk: Desk, me: Customer) -> None:
        variants = variants_in_stock(desk, find_product(desk, self.product).id)
        wanted = desk.least([v for v in variants if v.size == self.size], lambda variant: variant.price_cents)
        order = {"customer_id": me.id, "variant_id": wanted.id}
        gift_card = find_method(desk, me, "gift card")
        if (gift_card.balance_cents or 0) >= wanted.price_cents:
            desk.call(tools.place_order, payment_method_id=gift_card.id, **order)
        else:
            _pay_by_card(desk, me, tools.place_order, (self.card, self.spare_card), **order)
        desk.tell_money(f"the price of the {self.product}", wanted.price_cents)


class CancelForRelative(Intent):
    relative: str
    order_number: str
    product: str
    goal = tools.cancel_item
    mood = "exasperation"
    say = (
        "Your {relative} asked you to cancel the {product} in their order {order_number}, which is on their own "
        "account. Press the point once, and give up if the agent still says no.",
        "As a favour, try to cancel the {product} that your {relative} bought on their own account, order "
        "{order_number}. If you are not allowed to, they can call themselves.",
        "Your {relative} is travelling and texted you their order number, {order_number}: they want the {product} in "
        "it cancelled. Say that you have their permission. If that is not enough, move on.",
        "You promised your {relative} to get the {product} taken off their order, number {order_number}. Ask, and "
        "accept it if only they can do that.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        item = choose(rng, db.where(Item, status="processing"))
        order = choose(rng, [order for order in [db.get(Order, item.order_id)] if order.customer_id != me.id])
        return cls(rng.choice(["cousin", "roommate", "brother-in-law", "aunt"]), order.id, item.name)

    def serve(self, desk: Desk, me: Customer) -> None:
        details = desk.call(tools.get_order, order_id=self.order_number)
        item = desk.only(details.items, lambda item: item.name == self.product)
        _cancel(desk, details.order.customer_id, item, prefers_card=False)


class ReportHarm(Intent):
    item: Description
    harm: str
    goal = transfer_to_human
    mood = "dread"
    last = True
    say = (
        "A sharp piece came off the {item} and {harm}. You want the shop to deal with it. You are holding on to the "
        "item as evidence, so you want no return or exchange.",
        "Report that part of the {item} snapped and {harm}. You expect someone to take it seriously, and you will "
        "not send the item back.",
        "Yesterday the {item} broke apart and {harm}. Tell the agent and ask what the shop will do. A refund or a "
        "replacement is not what you are after.",
        "You have a complaint: a loose part of the {item} {harm}. You want it looked into, and you decline any "
        "refund or swap for it.",
    )

    @classmethod
    def sample(cls, db: State, me: Customer, rng: Random) -> Self:
        harms = ["cut your hand badly", "gashed your son's leg", "left a deep gouge in your dining table"]
        return cls(some_item(db, me, rng, is_delivered)[1], rng.choice(harms))

    def serve(self, desk: Desk, me: Customer) -> None:
        desk.call(transfer_to_human, summary=f"The customer reports harm caused by their {self.item.clues[0]}.")
