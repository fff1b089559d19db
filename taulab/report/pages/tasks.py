"""taulab's own tasks: what the set is made of, and each domain's tool graph. It needs no episodes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from taulab import charts
from taulab.charts.flow import flow
from taulab.domains import open_benchmark
from taulab.report import words
from taulab.report.blocks import Block, Figure, Finding, Limits, Table
from taulab.report.page import Shown
from taulab.report.parts import to_part
from taulab.tracer import list_tasks
from taulab.tracer.benchmark import TaskSets
from taulab.tracer.graph import ToolGraph

_TRAITS = {
    "Two or more requests": pl.col("intents").list.len() > 1,
    "A refusal": pl.col("refusals").list.len() > 0,
    "A change of mind": pl.col("change_of_mind"),
    "A near miss": pl.col("traps").list.contains("takes the first match"),
    "A fact to state": pl.col("facts").list.len() > 0,
    "A hidden fault": pl.col("faults").list.len() > 0,
}


@dataclass(frozen=True)
class TaskPage:
    benchmark: TaskSets
    split: str
    tasks: pl.DataFrame

    @property
    def domains(self) -> list[str]:
        return self.tasks["domain"].unique(maintain_order=True).to_list()

    def show(self, section: Callable[["TaskPage"], Iterable[Block]]) -> Shown:
        blocks = list(section(self))
        return Shown(blocks, [to_part(block) for block in blocks])


def open_tasks(*, folder: str = "", split: str = "test", domain_file: str = "") -> TaskPage:
    benchmark = open_benchmark(tasks=folder or None, domain_files=[domain_file] if domain_file else ())
    return TaskPage(benchmark, split, list_tasks(benchmark, split=split))


def finding(page: TaskPage) -> Iterator[Block]:
    share = {name: words.percent(page.tasks.select(trait.mean()).item()) for name, trait in _TRAITS.items()}
    domains = _domains(page)
    yield Finding(
        f"taulab's own {page.split} split has {words.count(page.tasks.height, 'task')} in"
        f" {words.count(domains.height, 'domain')}, with {domains['tools'].sum()} agent tools and"
        f" {domains['rules'].sum()} rules.",
        [
            f"{share['Two or more requests']} of the tasks have two or more requests, {share['A refusal']} have one"
            f" that a rule blocks, and in {share['A change of mind']} the customer changes their mind."
        ],
    )
    yield Limits(
        [
            "How hard the tasks are for any model: this page describes the tasks, and no episode is behind it.",
            "How scores here relate to published ones. The official benchmarks have other tasks, tools and policies.",
        ]
    )


def make_up(page: TaskPage) -> Iterator[Block]:
    shares = page.tasks.group_by("domain", maintain_order=True).agg(**{n: t.mean() for n, t in _TRAITS.items()})
    rows = shares.unpivot(index="domain", variable_name="trait", value_name="share")
    chart = charts.heatmap(rows, label="domain", column="trait", value="share", title="Share of tasks")
    yield Figure("make-up", chart, "The share of each domain's tasks that has each difficulty, in percent.")
    sizes, caption = _domains(page), "The size of each domain. Writes are the calls that change the state."
    yield Table("domains", sizes, caption, ["domain"], {words.heading(name): name for name in sizes.columns[1:]})


def tool_graphs(page: TaskPage) -> Iterator[Block]:
    for name in page.domains:
        domain = page.benchmark.task_set(name).domain
        edges = [edge for edge in ToolGraph(domain).edges() if not domain.tools[edge[0]].writes]
        table = pl.DataFrame(edges, schema=["source", "target", "table"], orient="row")
        chart = flow(table, source="source", via="table", target="target", titles=("Shows", "Id of", "Needs"))
        yield Figure(
            f"graph-{name}", chart, f"{name.capitalize()}: the reads that show each id, and the tools that need it."
        )


def _domains(page: TaskPage) -> pl.DataFrame:
    sizes = []
    for name in page.domains:
        domain, tasks = page.benchmark.task_set(name).domain, page.tasks.filter(domain=name)
        callers = [tool.caller for tool in domain.tools.values()]
        sizes.append(
            {
                "domain": name,
                "tasks": tasks.height,
                "tools": callers.count("assistant"),
                "user_tools": callers.count("user"),
                "rules": len(domain.rules),
                "intents": len(domain.intents),
                "combinations": tasks["intents"].list.sort().n_unique(),
                "fewest_writes": tasks["writes"].min(),
                "most_writes": tasks["writes"].max(),
            }
        )
    return pl.DataFrame(sizes)
