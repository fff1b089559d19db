"""Reopens the benchmark that a run played, since the store holds no tool schemas."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from taulab.core.digest import digest
from taulab.core.environment import Benchmark
from taulab.core.episode import Episode, Run
from taulab.core.errors import InputError
from taulab.core.splits import SPLITS, TRAIN
from taulab.play.prompts import THINK_TOOL
from taulab.play.replies import Json
from taulab.study.benchmarks import Source
from taulab.training.conversations import calls_in_text, policy_shown, strategies
from taulab.training.files import Place

HELD_OUT_SPLITS = tuple(split for split in SPLITS if split != TRAIN)


def listed(names: str | Sequence[str] | None) -> list[str]:
    return [name.strip() for name in (names.split(",") if isinstance(names, str) else names or ()) if name.strip()]


@dataclass(frozen=True)
class Named:
    """The paths that the user gave. A store may come from anyone, so code that only a run names is never loaded."""

    tasks: Place | None
    domain_files: Sequence[Place]
    official: Place | None

    def source_of(self, run: Run) -> Source:
        if install := run.settings.get("official"):
            if not self.official:
                raise InputError(f"it used the install {install}, which is code. Give one you trust as --official.")
            return Source.at(None, (), self.official)
        folder, files = run.settings.get("tasks"), run.settings.get("domain_file")
        if files and not self.domain_files:
            raise InputError(f"it used {', '.join(files)}, which is code. Give files you trust as --domain-file.")
        tasks = folder and (self.tasks or folder)
        if tasks and not Path(tasks).expanduser().is_dir():
            raise InputError(f"there is no folder {tasks}. If it has moved, give --tasks.")
        return Source.at(tasks, self.domain_files if files else (), None)


class Sources(ExitStack):
    def __init__(self, runs: Sequence[Run], named: Named) -> None:
        super().__init__()
        self._runs = {run.name: run for run in runs}
        self._named = named
        self._open = cache(self._open_source)
        self._tools = cache(self._look_up_tools)
        self._test_digests = cache(self._list_test_digests)

    def tools(self, episode: Episode) -> list[Json] | None:
        """What the agent was offered, or None if that can no longer be shown."""
        solo = episode.mode == "solo"
        tools = self._tools(episode.run, episode.domain, episode.policy_form, solo, policy_shown(episode))
        if tools is None or calls_in_text(episode):
            return None if tools is None else []
        adds_think = "think" in strategies(episode) and all(tool["function"]["name"] != "think" for tool in tools)
        return [*tools, THINK_TOOL] if adds_think else tools

    def is_also_a_test(self, episode: Episode) -> bool:
        return episode.task_digest in self._test_digests(episode.run, episode.domain)

    def _benchmark(self, name: str) -> Benchmark:
        run = self._runs[name]
        try:
            source = self._named.source_of(run)
            benchmark = self._open(source)
            if source.official and benchmark.name != run.settings["benchmark"]:
                raise InputError(f"it played {run.settings['benchmark']}, and --official is {benchmark.name}.")
        except InputError as error:
            raise InputError(
                f"The tasks of the run {name!r} cannot be opened: {error} To leave the run out, use --where."
            ) from None
        return benchmark

    def _open_source(self, source: Source) -> Benchmark:
        return self.enter_context(source.open())

    def _look_up_tools(self, name: str, domain: str, form: str, solo: bool, policy: str | None) -> list[Json] | None:
        run = self._runs[name]
        recorded = run.digests.get(f"{domain} {form} policy and tools")
        if recorded is None or domain not in (benchmark := self._benchmark(name)).domains():
            return None
        tasks = benchmark.tasks(domain, run.settings["split"])
        if not tasks:
            return None
        with closing(benchmark.environment(tasks[0], policy_form=form)) as environment:
            offered = [list(environment.tools("assistant")), list(environment.tools("user"))]
            # One digest covers both. The policy is in the transcript, so it may have been reworded since.
            if recorded not in (digest([environment.policy, offered]), digest([policy, offered])):
                return None
        if not solo:
            return offered[0]
        with closing(benchmark.environment(tasks[0], solo=True, policy_form=form)) as environment:
            return list(environment.tools("assistant"))

    def _list_test_digests(self, name: str, domain: str) -> set[str]:
        return {task.digest for task in self._benchmark(name).tasks(domain, "test")}
