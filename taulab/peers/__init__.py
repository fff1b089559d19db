"""Other harnesses' results, in and out. Names load on first use, so that the bridge pays for no table library."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from taulab.peers.importer import import_results
    from taulab.peers.outward.submission import write_submission
    from taulab.peers.outward.tau2 import write_tau2
    from taulab.peers.receipts import Imported, SourceWarning

__all__ = ["Imported", "SourceWarning", "import_results", "write_submission", "write_tau2"]

_HOMES = {
    "Imported": "receipts",
    "SourceWarning": "receipts",
    "import_results": "importer",
    "write_submission": "outward.submission",
    "write_tau2": "outward.tau2",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
