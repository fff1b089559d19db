"""The simulated user's system prompt. Between an emotion arm and the control, only the manner differs."""

from collections.abc import Sequence

from taulab.emotions.conditions import Condition, unknown
from taulab.emotions.wordings import PROMPT_VARIANTS, WORDINGS

PERSONAS = ("none", "easy", "hard")
REACTIVITIES = ("static", "reactive")
_STARTING_INTENSITY = 3


def simulator_prompt(
    instruction: str,
    condition: Condition,
    *,
    variant: str = "a",
    persona: str = "none",
    reactivity: str = "static",
    tokens: Sequence[str] | None = None,
    has_tools: bool = False,
) -> str:
    """`tokens` are those with which the user may end the chat; by default, all four."""
    for kind, value, choices in (
        ("prompt variant", variant, PROMPT_VARIANTS),
        ("persona", persona, PERSONAS),
        ("reactivity", reactivity, REACTIVITIES),
    ):
        if value not in choices:
            raise unknown(kind, value, choices)
    wording, index = WORDINGS[variant], PROMPT_VARIANTS.index(variant)
    manner = [trait.behaviour[index % len(trait.behaviour)] for trait in condition.traits] or [wording.control]
    if persona in wording.personas:
        manner.append(wording.personas[persona])
    if reactivity == "reactive":
        manner.append(wording.reactive.format(start=_STARTING_INTENSITY if condition.traits else 0))
    endings = [text for token, text in wording.endings.items() if tokens is None or token in tokens]
    errand = f"{instruction}\n\n{wording.tools}" if has_tools else instruction
    return wording.frame.format(instruction=errand, manner="\n".join(manner), endings="\n".join(endings))
