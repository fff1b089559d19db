"""Travel: a trip's transfers, tours and insurance depend on its stay, and each part has its own penalty schedule."""

from taulab.domains.travel import cancel_intents, catalogue, extra_intents, lookups, policy, stay_intents, tools, world
from taulab.kit import Domain

domain = Domain(
    "travel",
    now=world.TODAY,
    customer=world.Customer,
    world=world.build,
    background=policy.BACKGROUND,
    handover="someone who is away on one of our trips right now is hurt, missing or stranded",
    parts=(catalogue, world, tools, policy, lookups, stay_intents, extra_intents, cancel_intents),
    test_tasks=50,
)
