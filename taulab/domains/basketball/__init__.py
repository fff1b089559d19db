"""Basketball: an amateur league's desk, where entitlements follow from standings that the agent must work out."""

from taulab.domains.basketball import (
    court_intents,
    introductions,
    policy,
    roster_intents,
    season_intents,
    tables,
    tools,
    world,
)
from taulab.kit import Domain

domain = Domain(
    "basketball",
    now=tables.NOW,
    customer=tables.Captain,
    world=world.build,
    background=policy.BACKGROUND,
    handover="a captain reports that someone was injured or threatened at a league game",
    parts=(tables, world, tools, policy, introductions, roster_intents, court_intents, season_intents),
    test_tasks=50,
)
