"""What a section of a page can show. All text in a block is plain text, and is escaped where it is displayed.

In `Limits` and `Text`, what stands between backticks is set as code.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from taulab.core.errors import InputError


class NotApplicable(Exception):
    """The episodes cannot answer this. The message is one sentence that says why, and what would."""


class ParameterError(InputError):
    """A notebook parameter has a value that makes no sense. No report is written."""


@dataclass(frozen=True)
class Finding:
    """The answer in one sentence, then the evidence. The report's index repeats it."""

    headline: str
    details: Sequence[str] = ()


@dataclass(frozen=True)
class Limits:
    """What the episodes cannot answer."""

    items: Sequence[str]


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Figure:
    """An Altair chart, saved as SVG, PDF and PNG under `name`."""

    name: str
    chart: Any
    caption: str


@dataclass(frozen=True)
class Table:
    """A frame, saved whole as CSV under `name`.

    The page and the LaTeX file show the `keys` columns and then `show`, which maps each heading to a column or an
    expression. Without `show` they have every column.
    """

    name: str
    frame: pl.DataFrame
    caption: str
    keys: Sequence[str] = ()
    show: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Html:
    """Markup that is shown as it is. Whoever makes it escapes the text in it."""

    markup: str


Block = Finding | Limits | Text | Figure | Table | Html
