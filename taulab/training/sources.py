"""Reopens the benchmark that a run played, since the store holds no tool schemas."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import cache

from taulab.core.digest import digest
from taulab.core.environment import Benchmark
from taulab.core.episode import Episode, Run
from taulab.core.errors import InputError
from taulab.core.splits import SPLITS, TRAIN
from taulab.play.prompts import THINK_TOOL
from taulab.play.replies import Json
from taulab.study.benchmarks import Source
from taulab.training.conversations import calls_in_text, policy_shown, strategies

HELD_OUT_SPLITS = tuple(split for split in SPLITS if split != TRAIN)


def listed(names: str | Sequence[str] | None) -> list[str]:
    return [name.strip() for name in (names.split(",") if isinstance(names, str) else names or ()) if name.strip()]


class Sources(ExitStack):
    """`moved` stands in for the paths that the runs recorded."""

    def __init__(self, runs: Sequence[Run], moved: Source) -> None:
        super().__init__()
        self._runs = {run.name: run for run in runs}
        self._moved = None if moved == Source() else moved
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
        settings = self._runs[name].settings
        played = Source(settings.get("tasks"), tuple(settings.get("domain_file") or ()), settings.get("official"))
        try:
            return self._open(self._moved or played)
        except InputError as error:
            raise InputError(
                f"The tasks of the run {name!r} cannot be opened: {error} If they have moved, give --tasks, "
                "--domain-file or --official. To leave the run out, use --where."
            ) from None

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
