"""What a notebook calls: open the episodes, then show one section of a page per cell."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import taulab.results
from taulab.charts import ChartError
from taulab.report.blocks import Block, NotApplicable
from taulab.report.parts import MIME, Part, templates, to_part
from taulab.report.scope import Scope, scopes_of
from taulab.stats import AnalysisError, AnalysisNote, AnalysisWarning

Section = Callable[..., Iterable[Block]]


@dataclass(frozen=True)
class Shown:
    """The output of one section. Jupyter displays it, and `taulab report` lifts its parts into the report."""

    blocks: list[Block]
    """As the section made them, for changing a chart or reading a frame."""
    parts: list[Part]

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        html = templates().get_template("output.html").render(parts=self.parts)
        return {"text/html": html, MIME: {"parts": self.parts}}

    def __repr__(self) -> str:
        return "\n".join(filter(None, (part.get("headline") or part.get("text") for part in self.parts))) or "<section>"


@dataclass(frozen=True)
class Page:
    results: taulab.results.Results
    scopes: list[Scope]

    def show(self, section: Section, /, **parameters: Any) -> Shown:
        """Run `section(scope, **parameters)` on each benchmark, and apart on scripted or synthetic episodes."""
        shown = Shown([], [] if self.scopes else [{"kind": "skipped", "text": "There are no episodes."}])
        for scope in self.scopes:
            label = scope.label if len(self.scopes) > 1 or scope.marks else ""
            if label:
                shown.parts.append({"kind": "scope", "text": label, "real": not scope.marks})
            blocks, remarks = _run(section, scope, parameters)
            suffix = f"-{scope.slug}" if len(self.scopes) > 1 else f"-{scope.origin}" if scope.origin else ""
            shown.blocks.extend(blocks)
            shown.parts.extend(to_part(b, suffix=suffix, label=label, marks=scope.marks) for b in blocks)
            shown.parts.extend(remarks)
        reasons = {part["text"] for part in shown.parts if part["kind"] == "skipped"}
        if not shown.blocks and len(reasons) == 1:
            return Shown([], [{"kind": "skipped", "text": reasons.pop()}])
        return shown


def open_page(runs: Any = "runs", *, where: str = "") -> Page:
    """Open a store, a frame or `Results`, keeping the episodes that meet the SQL condition `where`."""
    results = taulab.results.open(runs).where(where or None)
    return Page(results, scopes_of(results))


def _run(section: Section, scope: Scope, parameters: dict[str, Any]) -> tuple[list[Block], list[Part]]:
    """The section's blocks; then why it stopped, if it did, and what the statistics warned of."""
    blocks: list[Block] = []
    remarks: list[Part] = []
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", AnalysisWarning)
        try:
            for block in section(scope, **parameters):
                blocks.append(block)  # Those that came before a refusal are kept.
        except (NotApplicable, AnalysisError, ChartError) as reason:
            unscored = f"None of the {scope.size['episodes']:,} episodes was scored."
            remarks.append({"kind": "skipped", "text": str(reason) if scope.size["scored"] else unscored})
    for warning in raised:
        if not issubclass(warning.category, AnalysisWarning):
            warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
            continue
        remark = {"kind": "note" if warning.category is AnalysisNote else "warning", "text": str(warning.message)}
        if blocks and remark not in remarks:
            remarks.append(remark)
    return blocks, remarks
