"""The one schema of stored episodes. Types are never inferred, so a column of nulls reads like any other."""

import pyarrow as pa

FORMAT = 1
"""Rises when an older taulab would misread a store. A new optional column does not raise it."""

TEXT, WHOLE, REAL, FLAG = pa.string(), pa.int64(), pa.float64(), pa.bool_()


def _records(**fields: pa.DataType) -> pa.DataType:
    return pa.list_(pa.struct(fields))


SCHEMA = pa.schema(
    {
        "run": TEXT,
        "episode_id": TEXT,
        "origin": TEXT,
        "benchmark": TEXT,
        "domain": TEXT,
        "task_id": TEXT,
        "task_digest": TEXT,
        "split": TEXT,
        "model": TEXT,
        "simulator": TEXT,
        "mode": TEXT,
        "agent_strategy": TEXT,
        "user_strategy": TEXT,
        "persona": TEXT,
        "policy_form": TEXT,
        "prompt_variant": TEXT,
        "reactivity": TEXT,
        "protocol": TEXT,
        "calls_per_turn": TEXT,
        "max_steps": WHOLE,
        "step_unit": TEXT,
        "stop_tokens": TEXT,
        "walk_away": FLAG,
        "leaving_reward": REAL,
        "transfer_ends": FLAG,
        "finish_turn": FLAG,
        "text_with_calls": TEXT,
        "max_errors": TEXT,
        "timeout": TEXT,
        "sampling": TEXT,
        "condition": TEXT,
        "emotion": TEXT,
        "emotion_family": TEXT,
        "politeness": TEXT,
        "urgency": TEXT,
        "trust": TEXT,
        "confounded": FLAG,
        "trial": WHOLE,
        "seed": WHOLE,
        "success": FLAG,
        "reward": REAL,
        "ending": TEXT,
        "error": TEXT,
        "state_ok": FLAG,
        "facts_ok": FLAG,
        "differences": _records(table=TEXT, row=TEXT, field=TEXT, expected=TEXT, actual=TEXT),
        "missing_facts": pa.list_(TEXT),
        "violations": _records(rule=TEXT, message=WHOLE),
        "grader_note": TEXT,
        "agent_turns": WHOLE,
        "user_turns": WHOLE,
        "tool_calls": WHOLE,
        "user_tool_calls": WHOLE,
        "tool_errors": WHOLE,
        "dropped_tool_calls": WHOLE,
        "stop_with_text": FLAG,
        "agent_prompt_tokens": WHOLE,
        "agent_completion_tokens": WHOLE,
        "agent_cost": REAL,
        "user_prompt_tokens": WHOLE,
        "user_completion_tokens": WHOLE,
        "user_cost": REAL,
        "dropped_settings": pa.list_(TEXT),
        "prompt_cut": FLAG,
        "started_at": pa.timestamp("us", "UTC"),
        "seconds": REAL,
        "retries": WHOLE,
        "earlier_attempts": WHOLE,
        "prompt_digest": TEXT,
        "instruction": TEXT,
        "expected_actions": _records(name=TEXT, arguments=TEXT, caller=TEXT, writes=FLAG),
        "actions_needed": WHOLE,
        "messages": _records(
            role=TEXT,
            content=TEXT,
            reasoning=TEXT,
            tool_calls=_records(id=TEXT, name=TEXT, arguments=TEXT),
            tool_call_id=TEXT,
            tool_name=TEXT,
            caller=TEXT,
            error=FLAG,
            intensity=WHOLE,
        ),
    }
)

EPISODE_COLUMNS: tuple[str, ...] = tuple(name for name in SCHEMA.names if name != "messages")
"""The columns of the `episodes` view, before any extra ones."""

EXTRA_TYPES = {"NULL": pa.null(), "BOOLEAN": FLAG, "BIGINT": WHOLE, "DOUBLE": REAL, "VARCHAR": TEXT}
"""What an extra column may be, by its name in SQL."""


def common_type(kinds: set[str]) -> str:
    """The narrowest of `EXTRA_TYPES` that holds values of all these types."""
    known = kinds - {"NULL"}
    if len(known) <= 1:
        return next(iter(known), "NULL")
    return "DOUBLE" if known == {"BIGINT", "DOUBLE"} else "VARCHAR"


def extra_types(schema: pa.Schema) -> dict[str, str]:
    kinds = {arrow: kind for kind, arrow in EXTRA_TYPES.items()}
    known = set(SCHEMA.names)
    return {field.name: kinds[field.type] for field in schema if field.name not in known}
