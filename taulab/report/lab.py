"""JupyterLab on editable copies of the notebooks."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import nbformat

from taulab.core.errors import InputError
from taulab.report.folder import seen_from, slug
from taulab.report.kernel import write_kernel_spec
from taulab.report.notebooks import shipped_notebooks

_FIRST = "tour.ipynb"
# By default JupyterLab asks the web for news, for its latest version and for a list of extensions.
_OFFLINE = (
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
)
_NO_NEWS_PROMPT = {"@jupyterlab/apputils-extension:announcements": True}


def copy_notebooks(folder: Path, runs: str) -> list[Path]:
    """Copy the notebooks that the folder lacks, set to read `runs`. Returns those that were there already."""
    kept = []
    for notebook in shipped_notebooks():
        for cell in notebook.node.cells:
            if "parameters" in cell.metadata.get("tags", ()):
                cell.source = cell.source.replace('runs = "runs"', _assignment(runs), 1)
        path = folder / notebook.path.name
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if path.exists():
                kept.append(path)
            else:
                path.write_text(nbformat.writes(notebook.node) + "\n", encoding="utf-8")
        except OSError as error:
            raise InputError(f"{folder}: cannot copy the notebooks there ({error.strerror}).") from None
    return kept


def _assignment(runs: str) -> str:
    return f"runs = {json.dumps(runs, ensure_ascii=False)}"


def open_lab(runs: str | Path = "runs", *, folder: str | Path | None = None, arguments: Sequence[str] = ()) -> int:
    """Serve JupyterLab on this machine until it is stopped, and return its exit code.

    The copies go in `folder`; by default each store has its own under `lab`. `arguments` are passed to JupyterLab.
    """
    copies = Path(folder).expanduser() if folder else Path("lab") / (slug(str(runs)) or "runs")
    store = seen_from(copies, str(runs))
    for path in copy_notebooks(copies, store):
        text = path.read_text(encoding="utf-8", errors="replace")
        if 'runs = \\"' in text and json.dumps(_assignment(store), ensure_ascii=False)[1:-1] not in text:
            print(f"{path} is kept as you left it, and reads another store than {runs}.", file=sys.stderr)

    with tempfile.TemporaryDirectory(prefix="taulab-") as private:
        write_kernel_spec(Path(private))
        (Path(private) / "labconfig").mkdir()
        page = {"disabledExtensions": _NO_NEWS_PROMPT}
        (Path(private) / "labconfig" / "page_config.json").write_text(json.dumps(page), encoding="utf-8")
        ours_first = {
            name: os.pathsep.join(filter(None, [private, os.environ.get(name)]))
            for name in ("JUPYTER_PATH", "JUPYTER_CONFIG_PATH")
        }
        command = [sys.executable, "-m", "jupyterlab", f"--ServerApp.root_dir={copies}", *_OFFLINE, *arguments]
        with subprocess.Popen(
            [*command, f"--LabApp.default_url=/lab/tree/{_FIRST}"], env=os.environ | ours_first
        ) as lab:
            # Ctrl-C reaches JupyterLab too, which asks before it stops.
            while lab.returncode is None:
                with suppress(KeyboardInterrupt):
                    lab.wait()
    return lab.returncode
