"""Airline: trips connect at hubs, and what a change costs depends on the fare, the tier and who caused a disruption."""

from taulab.domains.airline import cancellations, intents, introductions, journeys, network, policy, tools, world
from taulab.kit import Domain

domain = Domain(
    "airline",
    now=network.NOW,
    customer=world.Customer,
    world=world.build,
    background=policy.BACKGROUND,
    handover="the customer reports a checked bag lost or damaged",
    parts=(network, world, tools, policy, introductions, cancellations, intents, journeys),
    test_tasks=70,
)
