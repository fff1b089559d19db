"""Telehealth: who may act for a patient, who may see them where, which drugs clash, and what cannot wait."""

from taulab.domains.telehealth import clinic, intents, medicines, policy, records, tools, visits, world
from taulab.kit import Domain

domain = Domain(
    "telehealth",
    now=clinic.NOW,
    customer=records.Member,
    world=world.build,
    background=policy.BACKGROUND,
    handover="the customer makes a formal complaint about a clinician's conduct",
    parts=(clinic, records, tools, policy, intents, visits, medicines),
    test_tasks=70,
)
