"""taulab export, train and evaluate"""

import sys
from typing import Annotated, Any

import typer

from taulab.cli.options import DomainFiles, Format, Runs, Where, split_list


def _option(metavar: str, help: str, default: Any = None) -> Any:
    return typer.Option(default, metavar=metavar, help=help)


def _switch(name: str, help: str) -> Any:
    return typer.Option(False, name, help=help)


Tasks = Annotated[
    str | None, typer.Option(metavar="DIR", help="Where a run's task folder is, if not where the run says.")
]
Official = Annotated[
    str | None, typer.Option(metavar="PATH", help="The install of a peer, for runs that played its tasks.")
]
ChatTemplate = Annotated[
    str | None, typer.Option(metavar="NAME|FILE", help="In place of the model's own. qwen2_5 gives SmolLM2 tools.")
]
Quiet = Annotated[bool, typer.Option("--quiet", help="Show no progress.")]


def export(
    context: typer.Context,
    out: str = _option("FILE.jsonl", "The data card is written beside it.", ...),
    runs: Runs = "runs",
    where: Where = None,
    preset: str | None = _option("low|high", "low: airline, retail, telecom and telehealth. high: all ten domains."),
    domains: str | None = _option("D", "Default: all."),
    include_scripted: bool = _switch("--include-scripted", "Also export a scripted agent's episodes."),
    shortest: int | None = _option("N", "Only the N shortest of each domain."),
    keep_reasoning: bool = _switch("--keep-reasoning", "Keep the agent's own reasoning. The user's is never kept."),
    drop_policy: bool = _switch("--drop-policy", "Take the policy out of the system prompt."),
    drop_descriptions: bool = _switch("--drop-descriptions", "Take the descriptions out of the tool schemas."),
    other_tools: int | None = _option("N", "Offer only the tools that an episode calls, and N others."),
    preferences: bool = _switch("--preferences", "Write pairs for DPO, each from one task and condition."),
    shaping: str | None = _option("NAME=X", "Weights of success, violation, walk_away, wasted_turn and max_waste."),
    margin: float = _option("X", "The least difference in shaped reward within a pair.", 0.1),
    tasks: Tasks = None,
    domain_file: DomainFiles = None,
    official: Official = None,
) -> None:
    """Write the successful episodes of training tasks as JSON Lines for TRL."""
    from taulab import training
    from taulab.tables import plain_text

    weights = [item.partition("=") for item in split_list(shaping) or ()]
    given = _arguments(context)
    given["shaping"] = {name.strip().replace("-", "_"): weight for name, _, weight in weights} or None
    for line in str(training.export(**given)).splitlines():
        print(plain_text(line), file=sys.stderr)


def train(
    context: typer.Context,
    recipe: Annotated[
        str | None,
        typer.Argument(
            metavar="[RECIPE.toml]", help="Settings, or qwen3-1.7b, qwen3-4b, qwen3-8b or smollm2-135m-cpu."
        ),
    ] = None,
    data: str = _option("FILE.jsonl", "From `taulab export`.", ...),
    out: str = _option("DIR", "For the model. The same command again resumes it.", ...),
    model: str | None = _option("NAME|DIR", "The base model: on the Hugging Face Hub, or in a folder."),
    chat_template: ChatTemplate = None,
    method: str | None = _option("lora|full", "Default: lora."),
    lora_rank: str | None = _option("N", "Default: 16."),
    lora_alpha: str | None = _option("N", "Default: 32."),
    lora_layers: str | None = _option("N", "Adapt only the last N layers, which is faster. Default: all."),
    learning_rate: str | None = _option("X", "Default: 2e-4 for lora, 1e-5 for full."),
    epochs: str | None = _option("X", "Default: 2."),
    max_steps: str | None = _option("N", "In place of epochs."),
    batch_size: str | None = _option("N", "Conversations at once. Default: 1."),
    accumulate: str | None = _option("N", "Batches to a step. Default: 8."),
    warmup: str | None = _option("X", "The share of steps before the cosine decay. Default: 0.05."),
    max_length: str | None = _option("N", "Tokens in a conversation. Default: the model's context."),
    too_long: str | None = _option("refuse|skip", "What to do with a longer one; it is never cut. Default: refuse."),
    precision: str | None = _option("P", "auto, bfloat16 or float32. auto is bfloat16 on a GPU that has it."),
    gradient_checkpointing: str | None = _option("BOOL", "Default: on a GPU."),
    save_steps: str | None = _option("N", "Steps between checkpoints. Default: 50."),
    seed: str | None = _option("N", "Default: 0."),
    quiet: Quiet = False,
) -> None:
    """Fine-tune a model on exported conversations, with the loss on the agent's turns. Needs the train extra."""
    import shlex

    from taulab import training

    try:
        training.train(**context.params)
    except KeyboardInterrupt:
        print("Stopped. The same command again resumes from the last checkpoint.", file=sys.stderr)
        raise typer.Exit(130) from None
    if not quiet:
        print(f"Serve it with: transformers serve {shlex.quote(out)} --host 127.0.0.1 --port 8000", file=sys.stderr)


def evaluate(
    context: typer.Context,
    models: Annotated[list[str], typer.Argument(metavar="MODEL...", help="Folders or Hub names, the baseline first.")],
    runs: Runs = "runs",
    where: Where = None,
    data: str | None = _option("FILE.jsonl", "Take the seen domains and the prompt's form from this file's card."),
    seen: str | None = _option("D", "The domains trained on. Default: as the last tuned model records."),
    points: int | None = _option("N", "Only the first N turns with a tool call in each episode."),
    limit: int | None = _option("N", "Tasks per domain."),
    max_new_tokens: int = _option("N", "Per reply.", 512),
    chat_template: ChatTemplate = None,
    precision: str = _option("P", "auto, bfloat16 or float32.", "auto"),
    out: str | None = _option("DIR", "Keep each reply here, so that the same command again repeats nothing."),
    format: Format = "table",
    quiet: Quiet = False,
    tasks: Tasks = None,
    domain_file: DomainFiles = None,
    official: Official = None,
) -> None:
    """Measure held-out loss and next tool calls on stored test episodes. Needs the train extra."""
    from taulab import results, tables, training

    with results.collect_warnings(labelled=True) as notices:
        print(tables.render_table(training.evaluate(**_arguments(context)).table, format), flush=True)
    for notice in notices:
        print(tables.plain_text(notice), file=sys.stderr)


def _arguments(context: typer.Context) -> dict[str, Any]:
    given = {name: value for name, value in context.params.items() if name not in ("format", "domain_file")}
    return given | {"domain_files": context.params["domain_file"] or ()}


def register(app: typer.Typer) -> None:
    for command in (export, train, evaluate):
        app.command()(command)
