"""A lazy view of stored episodes. DuckDB reduces them to cells, and `taulab.stats` does the rest."""

from taulab.results.notices import collect_warnings
from taulab.results.results import Results, open

__all__ = ["Results", "collect_warnings", "open"]
