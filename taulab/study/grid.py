"""The episodes of a run. They are counted without being listed, and made one at a time."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property

from taulab.play import Job, Setup
from taulab.study.selection import Selection


@dataclass(frozen=True)
class Grid:
    selection: Selection
    setups: list[Setup]
    trials: int
    seed: int | None

    @cached_property
    def tasks(self) -> int:
        return sum(map(len, self.selection.tasks.values()))

    @cached_property
    def cells_by_mode(self) -> dict[str, int]:
        """The cells of one set-up. Only its mode decides which it plays."""
        pairs = [(task, self.selection.conditions_of(task)) for task in self.selection.in_turn()]
        return {
            mode: sum(setup.plays(task, condition) for task, conditions in pairs for condition in conditions)
            for mode, setup in {setup.mode: setup for setup in self.setups}.items()
        }

    @property
    def size(self) -> int:
        return self.trials * sum(self.cells_by_mode[setup.mode] for setup in self.setups)

    def holds(self, run: str, episodes: set[tuple[str, bool]]) -> bool:
        """Each episode is its id, and whether its emotion was fitted to its task, which the id does not tell."""
        return not episodes.difference((job.episode_id(run), job.condition.confounded) for job in self.jobs(run, ()))

    def jobs(self, run: str, scored: Container[str]) -> Iterator[Job]:
        """The arms of a task are played side by side, so a drifting server or an early stop affects them alike."""
        tasks = self.selection.in_turn()
        for trial in range(self.trials):
            for task in tasks:
                for condition in self.selection.conditions_of(task):
                    for setup in self.setups:
                        job = Job(task, condition, setup, trial, seed=self.seed)
                        if setup.plays(task, condition) and job.episode_id(run) not in scored:
                            yield job
