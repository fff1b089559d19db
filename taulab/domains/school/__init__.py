"""School: a college registrar, where prerequisites form a graph and a timetable has clashes and credit limits."""

from taulab.domains.school import adding, intents, introductions, policy, records, tools, world
from taulab.kit import Domain

domain = Domain(
    "school",
    now=records.TODAY,
    customer=records.Student,
    world=world.build,
    background=policy.BACKGROUND,
    handover="a student says that a grade from an earlier term is wrong and wants it reviewed",
    parts=(records, world, tools, policy, introductions, adding, intents),
    test_tasks=50,
)
