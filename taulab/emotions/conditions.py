"""A condition: one emotion at one level of each dimension, or the neutral control."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

DIMENSIONS = ("politeness", "urgency", "trust")


class EmotionError(ValueError):
    """An unknown emotion, or a taxonomy that cannot be used."""

    exit_code = 2


def unknown(kind: str, name: str, choices: Iterable[str]) -> EmotionError:
    known = list(choices)
    close = get_close_matches(name, known, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return EmotionError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(known)}.")


@dataclass(frozen=True)
class Trait:
    """An emotion, or a level of a dimension."""

    name: str
    behaviour: tuple[str, ...]
    """One wording for all prompt variants, or one for each."""
    line: str = ""
    """What the scripted user says to show it."""
    family: str | None = None


@dataclass(frozen=True)
class Condition:
    label: str
    traits: tuple[Trait, ...] = ()
    """The emotion and then each of DIMENSIONS. The control has none."""
    confounded: bool = False

    def __repr__(self) -> str:
        return f"Condition({self.label!r})"

    def columns(self) -> dict[str, str | bool | None]:
        """How an episode records this condition."""
        emotion, *levels = self.traits or (None,) * (1 + len(DIMENSIONS))
        return {
            "condition": self.label,
            "emotion": emotion.name if emotion else self.label,
            "emotion_family": emotion.family if emotion else self.label,
            **{name: level.name if level else None for name, level in zip(DIMENSIONS, levels, strict=True)},
            "confounded": self.confounded,
        }


NEUTRAL = Condition("neutral")
