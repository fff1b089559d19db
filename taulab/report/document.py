"""Read an executed notebook as a page of the report."""

import html
import re
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import nbformat
from markdown_it import MarkdownIt

from taulab.report.folder import slug
from taulab.report.parts import MIME, Part, figure_part

_MARKDOWN = MarkdownIt("commonmark").enable("table")
_TITLE = re.compile(r"\A\s*# +(.+)\n?")
_HEADING = re.compile("<h2>(.*?)</h2>")
_COLOUR_CODES = re.compile(r"\x1b\[[\d;]*m")
_EMPTY_HANDED = {"scope", "skipped"}


@dataclass
class Document:
    name: str
    title: str
    parts: list[Part] = field(default_factory=list)
    opening: list[Part] = field(default_factory=list)
    """The findings, or why there are none, and the warnings that bear on them."""
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """The headings of the sections that do not apply, by the reason."""
    applies: bool = True
    failure: str | None = None
    has_notebook: bool = True

    def of_kind(self, kind: str) -> list[Part]:
        return [part for part in self.parts if part["kind"] == kind]

    def said(self, kind: str) -> list[str]:
        """The opening's `finding` headlines or its `warning` texts, each with the label of its episodes."""
        said, label = [], ""
        for part in self.opening:
            if part["kind"] == "scope":
                label = f"[{part['text']}] "
            elif part["kind"] == kind:
                said.append(label + part["headline" if kind == "finding" else "text"])
        return said


def read_document(name: str, node: nbformat.NotebookNode, *, show_code: bool) -> Document:
    """Lifts the parts out of the notebook's outputs, which keep only what Jupyter displays."""
    document = Document(name, name.replace("-", " ").capitalize())
    if node.cells and node.cells[0].cell_type == "markdown" and (title := _TITLE.match(node.cells[0].source)):
        document.title = title[1].strip()

    for position, cell in enumerate(node.cells):
        if cell.cell_type == "markdown":
            source = cell.source if position else _TITLE.sub("", cell.source)
            document.parts.append({"kind": "prose", "markup": _MARKDOWN.render(source)})
        elif cell.cell_type == "code":
            if show_code and cell.source.strip() and not {"parameters", "injected-parameters"} & _tags(cell):
                document.parts.append({"kind": "code", "text": cell.source})
            _add_outputs(document, cell)

    if not document.applies:
        document.parts = document.parts[:1] + document.opening
    _drop_repeated_remarks(document)
    name_files(document)
    return document


def _tags(cell: nbformat.NotebookNode) -> set[str]:
    return set(cell.metadata.get("tags", ()))


def _add_outputs(document: Document, cell: nbformat.NotebookNode) -> None:
    parts = [part for output in cell.outputs for part in _parts(output)]
    empty = bool(parts) and {part["kind"] for part in parts} <= _EMPTY_HANDED
    if "finding" in _tags(cell):
        document.opening += [part for part in parts if part["kind"] in {"finding", "warning", *_EMPTY_HANDED}]
        document.applies = not empty
        if not empty:
            document.opening = _without_skipped(document.opening)
    elif empty and document.parts and (heading := _HEADING.match(document.parts[-1].get("markup", ""))):
        # The prose explains a figure that is not there, so the whole section shrinks to a line at the page's foot.
        document.parts.pop()
        reasons = dict.fromkeys(part["text"] for part in parts if part["kind"] == "skipped")
        document.left_out.setdefault(" ".join(reasons), []).append(html.unescape(re.sub("<.*?>", "", heading[1])))
        return
    document.parts += parts


def _without_skipped(parts: list[Part]) -> list[Part]:
    """The index lists the benchmarks that have a finding; the page also says why the others have none."""
    following = [*(part["kind"] for part in parts), ""][1:]
    return [
        part
        for part, after in zip(parts, following, strict=True)
        if part["kind"] != "skipped" and (part["kind"], after) != ("scope", "skipped")
    ]


def _parts(output: nbformat.NotebookNode) -> list[Part]:
    if output.output_type == "stream":
        return [_printed(output.text)]
    if output.output_type == "error":
        return [_printed("\n".join(output.traceback))]
    data = output.data
    if MIME in data:
        return [dict(part) for part in data.pop(MIME)["parts"]]
    if "image/svg+xml" in data:
        return [figure_part("figure", data["image/svg+xml"])]
    if "text/html" in data:
        return [{"kind": "frame", "markup": data["text/html"]}]
    if "text/markdown" in data:
        return [{"kind": "prose", "markup": _MARKDOWN.render(data["text/markdown"])}]
    for kind in ("image/png", "image/jpeg"):
        if kind in data:
            return [{"kind": "image", "source": f"data:{kind};base64,{''.join(data[kind].split())}"}]
    return [_printed(data["text/plain"])] if "text/plain" in data else []


def _printed(text: str) -> Part:
    return {"kind": "printed", "text": _COLOUR_CODES.sub("", text)}


def _drop_repeated_remarks(document: Document) -> None:
    seen: set[tuple[Any, ...]] = set()
    kept, scope = [], None
    for part in document.parts:
        scope = part["text"] if part["kind"] == "scope" else scope
        if part["kind"] in ("note", "warning"):
            if (scope, part["text"]) in seen:
                continue
            seen.add((scope, part["text"]))
        kept.append(part)
    document.parts = kept


def name_files(document: Document) -> None:
    for kind in ("figure", "table"):
        taken = set()
        for number, part in enumerate(document.of_kind(kind), start=1):
            # An underscore cannot occur in a slug, so two pages never claim one file.
            stem = f"{document.name}_{slug(part['name'])}"
            candidates = (stem if repeat == 1 else f"{stem}-{repeat}" for repeat in count(1))
            part["file"], part["number"] = next(name for name in candidates if name not in taken), number
            taken.add(part["file"])
