"""Retail: each item has its own lifecycle, and refunds are split across the ways an order was paid."""

from taulab.domains.retail import intents, introductions, policy, refund_intents, tools, world
from taulab.kit import Domain

domain = Domain(
    "retail",
    now=world.TODAY,
    customer=world.Customer,
    world=world.build,
    background=policy.BACKGROUND,
    handover="a product has hurt someone or damaged their property",
    parts=(world, tools, policy, introductions, refund_intents, intents),
    test_tasks=70,
)
