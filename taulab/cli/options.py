"""Options that several commands share."""

from typing import Annotated, Literal

import typer

Runs = Annotated[str, typer.Option("--runs", metavar="DIR", help="The store of episodes: a folder or an s3:// URL.")]
Format = Annotated[
    Literal["table", "json", "csv", "markdown", "latex"], typer.Option("--format", help="How to print the table.")
]
Official = Annotated[str | None, typer.Option(metavar="PATH", help="Your install of an official benchmark.")]
By = Annotated[str | None, typer.Option(metavar="COLS", help="Columns to split by, separated by commas.")]
Where = Annotated[str | None, typer.Option(metavar="SQL", help="Keep the episodes that meet it. May be repeated.")]


def split_list(text: str | None) -> list[str] | None:
    return None if text is None else [item.strip() for item in text.split(",") if item.strip()]


def _joined(lists: list[str] | None) -> list[str] | None:
    return split_list(",".join(lists or ())) or None


DomainFiles = Annotated[
    list[str] | None,
    typer.Option(
        "--domain-file", metavar="FILE.py", callback=_joined, help="A domain of your own. Repeat it, or use commas."
    ),
]
