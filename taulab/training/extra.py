"""The `train` extra's libraries: whether they are there, and that they stay quiet."""

import os
import sys
from collections.abc import Callable
from importlib.util import find_spec

from taulab.core.errors import InputError
from taulab.tables import plain_text

PACKAGES = ("torch", "transformers", "trl", "peft", "datasets")
Say = Callable[[str], None]


def prepare_libraries(job: str) -> None:
    if missing := [name for name in PACKAGES if find_spec(name) is None]:
        raise InputError(
            f"{job} needs the train extra; missing: {', '.join(missing)}. "
            "In a checkout of taulab, run: pip install '.[train]'"
        )
    # TRL reports each trainer that is built to the Hub. The variable is read once, perhaps before now.
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True


def reporter(quiet: bool) -> Say:
    def say(text: str) -> None:
        if not quiet or text.startswith("Warning:"):
            print(plain_text(text), file=sys.stderr, flush=True)

    return say
