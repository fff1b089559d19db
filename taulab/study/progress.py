"""Progress on standard error: a bar on a terminal, and a line now and then in a log or a notebook."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from taulab.core.episode import Episode
from taulab.study.budget import Budget
from taulab.study.remarks import Remarks

SECONDS_BETWEEN_LINES = 30


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or amount == 0 else f"${amount:.2g}"


class Progress:
    def __init__(self, total: int, scored: int, budget: Budget, remarks: Remarks) -> None:
        self._total, self._before, self._budget = total, scored, budget
        self._remarks = remarks
        self._played = 0
        self._unscored = 0
        self._started = time.monotonic()

    @property
    def cost(self) -> float | None:
        return None if self._budget.incomplete and not self._budget.spent else self._budget.spent

    def add(self, episode: Episode) -> None:
        self._played += 1
        self._unscored += episode.success is None
        self._remarks.add(episode)

    def cost_in_words(self) -> str:
        if self.cost is None:
            return "cost unknown"
        return ("at least " if self._budget.incomplete else "") + dollars(self.cost)

    def line(self) -> str:
        done = self._before + self._played
        parts = [f"{done:,}/{self._total:,} episodes", self.cost_in_words()]
        if self._unscored:
            parts.append(f"{self._unscored:,} unscored")
        if self._played:
            left = (time.monotonic() - self._started) / self._played * (self._total - done)
            parts.append(f"{timedelta(seconds=round(left))} left")
        return ", ".join(parts)

    @contextmanager
    def shown(self) -> Iterator[None]:
        self._started = time.monotonic()  # Starting a cluster says nothing of the time left.
        console = Console(stderr=True, force_jupyter=False)
        if sys.stderr.isatty() and console.is_interactive:
            with Live(
                console=console, get_renderable=self._bar, transient=True, refresh_per_second=2, redirect_stdout=False
            ):
                yield
            return
        ended = threading.Event()

        def log() -> None:
            while not ended.wait(SECONDS_BETWEEN_LINES):
                print(self.line(), file=sys.stderr, flush=True)

        threading.Thread(target=log, daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def _bar(self) -> Table:
        row = Table.grid(padding=(0, 1))
        row.add_row(ProgressBar(self._total, self._before + self._played, width=24), Text(self.line()))
        return row
