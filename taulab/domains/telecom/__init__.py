"""Telecom: plans and bills on the agent's side, and hidden faults on a phone that only the customer can touch."""

from taulab.domains.telecom import (
    bill_intents,
    complaints,
    faults,
    intents,
    line_intents,
    phone_tools,
    policy,
    procedures,
    tools,
    world,
)
from taulab.kit import Domain

domain = Domain(
    "telecom",
    now=world.TODAY,
    customer=world.Customer,
    world=world.build,
    background=policy.BACKGROUND,
    handover="the customer reports that someone has stolen their identity or broken into their account",
    procedures={"manual": procedures.MANUAL, "workflow": procedures.WORKFLOW},
    parts=(world, tools, phone_tools, policy, intents, line_intents, bill_intents, complaints, faults),
    test_tasks=70,
)
