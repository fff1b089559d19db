"""The small domain that docs/domain-kit.md builds, as a base for tests to break."""

import re
from pathlib import Path

from taulab.domains import find_domains

PAGE = (Path(__file__).parents[2] / "docs" / "domain-kit.md").read_text()
SOURCE = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]


def write_library(folder, *edits, name="library.py"):
    """Each edit is (old text, new text)."""
    source = SOURCE
    for old, new in edits:
        assert old in source, old
        source = source.replace(old, new)
    (folder / name).write_text(source)
    return folder / name


def library(folder, *edits):
    return find_domains(domain_files=[write_library(folder, *edits)])[0]
