"""The shop's tables, what is always true of them, and a world of 500 customers."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date, timedelta
from itertools import product as cross
from random import Random
from typing import Literal

from taulab.domains.retail.catalogue import CATALOGUE
from taulab.kit import Address, Person, Row, State, id_maker, invariant, people, some_address

TODAY = date(2031, 5, 14)
CUSTOMERS = 500

Status = Literal["processing", "shipped", "delivered", "cancelled", "returned"]
Reason = Literal["faulty", "unwanted"]


class Customer(Row):
    name: str
    email: str
    address: Address
    plus_member: bool


class PaymentMethod(Row):
    customer_id: str
    label: str
    kind: Literal["card", "gift_card"]
    expires: date | None = None
    balance_cents: int | None = None


class Product(Row):
    name: str
    category: str


class Variant(Row):
    product_id: str
    colour: str
    size: str
    price_cents: int
    in_stock: bool


class Order(Row):
    customer_id: str
    placed_on: date
    address: Address


class Item(Row):
    order_id: str
    product_id: str
    variant_id: str
    name: str
    colour: str
    size: str
    paid_cents: int
    status: Status
    delivered_on: date | None = None
    final_sale: bool = False
    exchanged: bool = False
    return_reason: Reason | None = None


class Payment(Row):
    """What one payment method has paid for one order, after refunds."""

    order_id: str
    payment_method_id: str
    paid_cents: int


def payment_id(order: Order, method: PaymentMethod) -> str:
    return f"{order.id}-{method.id}"


def new_item(item_id: str, order: Order, product: Product, variant: Variant) -> Item:
    return Item(
        item_id,
        order.id,
        product.id,
        variant.id,
        product.name,
        variant.colour,
        variant.size,
        paid_cents=variant.price_cents,
        status="processing",
    )


@invariant
def payments_match_items(db: State) -> bool:
    owed: Counter[str] = Counter()
    for item in db.where(Item):
        owed[item.order_id] += item.paid_cents
    for payment in db.where(Payment):
        owed[payment.order_id] -= payment.paid_cents
    return not any(owed.values())


@invariant
def no_negative_money(db: State) -> bool:
    balances = [method.balance_cents or 0 for method in db.where(PaymentMethod)]
    return min([*balances, *(item.paid_cents for item in db.where(Item))]) >= 0


@invariant
def items_match_their_variants(db: State) -> bool:
    pairs = ((item, db.get(Variant, item.variant_id)) for item in db.where(Item))
    return all((i.product_id, i.colour, i.size) == (v.product_id, v.colour, v.size) for i, v in pairs)


Shelf = list[tuple[Product, list[Variant]]]
NewId = Callable[[str], str]

# Ages in days. Several put a delivery, three days later, on either side of a limit in the policy.
_ORDER_AGES = (0, 1, 1, 2, 2, 3, 6, 9, 12, 14, 15, 18, 24, 33, 34, 41, 52, 63, 64, 80)
_DAYS_TO_DELIVER = 3


def build(rng: Random) -> Iterator[Row]:
    new_id = id_maker(rng)
    shelf = list(_stock(rng, new_id))
    for product, variants in shelf:
        yield from (product, *variants)
    for person in people(rng, CUSTOMERS):
        yield from _account(rng, new_id, shelf, person)


def _stock(rng: Random, new_id: NewId) -> Iterator[tuple[Product, list[Variant]]]:
    for name, category, dollars, colours, sizes in CATALOGUE:
        product = Product(new_id("P"), name, category)
        variants = []
        for colour, size in cross(colours, sizes):
            cents = round(dollars * (1 + 0.12 * sizes.index(size)) * rng.uniform(0.85, 1.2) * 10) * 10
            variants.append(Variant(new_id("V"), product.id, colour, size, cents, in_stock=rng.random() < 0.75))
        yield product, variants


def _account(rng: Random, new_id: NewId, shelf: Shelf, person: Person) -> Iterator[Row]:
    me = Customer(new_id("C"), person.name, person.email, person.address, plus_member=rng.random() < 0.35)
    brands = rng.sample(["Visa", "Mastercard", "Amex"], 2)
    labels = [f"{brand} ending in {rng.randint(1000, 9999)}" for brand in brands]
    expiries = [date(2033, 9, 30), rng.choice([date(2031, 4, 30), date(2031, 5, 31), date(2032, 11, 30)])]
    cards = [PaymentMethod(new_id("M"), me.id, label, "card", end) for label, end in zip(labels, expiries, strict=True)]
    gift_card = PaymentMethod(new_id("M"), me.id, "gift card", "gift_card", balance_cents=rng.randrange(500, 16000, 5))
    yield from (me, *cards, gift_card)
    # A small pool of favourites makes near misses: the same product, twice, in different variants.
    favourites = rng.sample(shelf, 7)
    for age in rng.sample(sorted(set(_ORDER_AGES)), rng.randint(1, 3)) + rng.sample(_ORDER_AGES[:6], rng.randint(0, 1)):
        address = me.address if rng.random() < 0.8 else some_address(rng)
        order = Order(new_id("O"), me.id, TODAY - timedelta(days=age), address)
        items = [_item(rng, new_id, order, *choice) for choice in rng.sample(favourites, rng.randint(2, 3))]
        total = sum(item.paid_cents for item in items)
        by_gift_card = min(rng.choice([0, 0, 1500, 2500, 4000, 7500]), total - 500)
        yield from (order, *items)
        for method, cents in ((gift_card, by_gift_card), (cards[0], total - by_gift_card)):
            if cents:
                yield Payment(payment_id(order, method), order.id, method.id, cents)


def _item(rng: Random, new_id: NewId, order: Order, product: Product, variants: list[Variant]) -> Item:
    variant, age = rng.choice(variants), (TODAY - order.placed_on).days
    delivered = age > _DAYS_TO_DELIVER
    status: Status = "delivered" if delivered else "shipped" if rng.random() < 0.12 * age else "processing"
    return replace(
        new_item(new_id("I"), order, product, variant),
        paid_cents=variant.price_cents + rng.choice([0, 0, rng.randrange(200, 1500, 10)]),
        status=status,
        delivered_on=order.placed_on + timedelta(days=_DAYS_TO_DELIVER) if delivered else None,
        final_sale=rng.random() < 0.15,
        exchanged=8 < age < 35 and rng.random() < 0.3,
    )
