"""taulab sql"""

from typing import Annotated

import typer

from taulab.cli.options import Format, Runs


def register(app: typer.Typer) -> None:
    @app.command()
    def sql(
        query: Annotated[str, typer.Argument(metavar="QUERY", help="One DuckDB query, or - to read it from stdin.")],
        runs: Runs = "runs",
        format: Format = "table",
    ) -> None:
        """Query the views episodes, messages and runs with DuckDB SQL."""
        import sys

        from taulab.store import Store
        from taulab.tables import render_table

        store = Store(runs)
        frame = store.query(sys.stdin.read() if query == "-" else query)
        if not store.runs():
            print(f"warning: {runs} holds no runs", file=sys.stderr)
        print(render_table(frame, format))
