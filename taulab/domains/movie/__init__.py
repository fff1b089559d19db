"""Movie: adjacent seats in real seat maps, age ratings against the party's ages, and cut-offs to the minute."""

from taulab.domains.movie import changes, intents, policy, programme, tools, world
from taulab.kit import Domain

domain = Domain(
    "movie",
    now=world.NOW,
    customer=world.Customer,
    world=programme.build,
    background=policy.BACKGROUND,
    handover="the customer wants to hire a whole auditorium for a private event",
    parts=(world, tools, policy, intents, changes),
    test_tasks=50,
)
