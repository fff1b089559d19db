"""Write the report's files: pages, figures and tables."""

from collections.abc import Sequence
from pathlib import Path

import vl_convert

from taulab import __version__
from taulab.report.document import Document
from taulab.report.parts import templates

_PNG_SCALE = 2


def write_figures_and_tables(document: Document, folder: Path) -> None:
    for figure in document.of_kind("figure"):
        svg, stem = figure["svg"], f"figures/{figure['file']}"
        write(folder / f"{stem}.svg", svg)
        write(folder / f"{stem}.pdf", vl_convert.svg_to_pdf(svg))
        write(folder / f"{stem}.png", vl_convert.svg_to_png(svg, scale=_PNG_SCALE))
    for table in document.of_kind("table"):
        for suffix in ("csv", "tex"):
            write(folder / f"tables/{table['file']}.{suffix}", table[suffix])


def write_pages(
    documents: Sequence[Document], folder: Path, *, title: str, summary: Sequence[str], doubts: Sequence[str]
) -> None:
    shared = {"documents": documents, "report_title": title, "version": __version__, "doubts": doubts}
    write(folder / "index.html", templates().get_template("index.html").render(shared, summary=summary, current=None))
    for document in documents:
        write(folder / f"{document.name}.html", templates().get_template("page.html").render(shared, current=document))


def write(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
