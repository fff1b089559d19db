"""Bank: a double-entry ledger, limits over rolling windows, and joint accounts that may need both holders."""

from taulab.domains.bank import history, intents, payments, policy, tools, transfers, world
from taulab.kit import Domain

domain = Domain(
    "bank",
    now=world.TODAY,
    customer=world.Customer,
    world=history.build,
    background=policy.BACKGROUND,
    handover="the customer says that a scammer tricked them into handing over money or a security code",
    parts=(world, tools, policy, payments, transfers, intents),
    test_tasks=50,
)
