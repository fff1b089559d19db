"""Restaurant: parties are packed onto tables, and dishes inherit allergens through their sub-recipes."""

from taulab.domains.restaurant import floor, food_intents, kitchen, lookups, policy, table_intents, tools, world
from taulab.kit import Domain

domain = Domain(
    "restaurant",
    now=world.TODAY,
    customer=world.Guest,
    world=world.build,
    background=policy.BACKGROUND,
    handover="a guest reports that someone fell ill or had a reaction after eating here",
    parts=(floor, kitchen, world, tools, policy, lookups, table_intents, food_intents),
    test_tasks=50,
)
