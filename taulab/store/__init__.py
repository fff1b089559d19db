"""Episodes in Parquet, written atomically and queried with DuckDB."""

from taulab.store.files import DiskFullError
from taulab.store.manifest import check_run_name
from taulab.store.schema import EPISODE_COLUMNS, FORMAT
from taulab.store.store import Store
from taulab.store.writer import Writer

__all__ = ["EPISODE_COLUMNS", "FORMAT", "DiskFullError", "Store", "Writer", "check_run_name"]
