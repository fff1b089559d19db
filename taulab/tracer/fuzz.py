"""Call a domain's tools as a careless agent might: right types, any values."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

from taulab.core.errors import ToolError
from taulab.core.rows import Device, Row, to_json
from taulab.core.state import State
from taulab.core.task import Action
from taulab.core.tools import Tool
from taulab.kit.domain import Domain
from taulab.tracer.gates import Proof

_CALLS_PER_TASK = 25
_ODD_VALUES: dict[str, list[Any]] = {
    "integer": [0, -1, 1, 2, 7, 5000, 10**9],
    "number": [0, -1.5, 0.1, 2, 10**9],
    "boolean": [True, False],
    "string": ["", " ", "A1", "é{0}", "1900-01-01", "2199-12-31", "2199-12-31T23:59", "00:00"],
    "null": [None],
}


def careless_calls(domain: Domain, proofs: Sequence[Proof], rng: Random) -> Iterator[str]:
    """Each way in which a call crashes, corrupts the data or shows the agent the customer's device."""
    known = [action for proof in proofs for action in proof.actions]
    for proof in proofs:
        db, me = proof.stage.start, proof.errand.customer
        trail: list[tuple[str, State]] = []
        for _ in range(_CALLS_PER_TASK):
            model = rng.choice(proof.actions if rng.random() < 0.7 else known)
            tool = domain.tools[model.name] if rng.random() < 0.7 else rng.choice(list(domain.tools.values()))
            raw = _arguments(tool, model, [*proof.actions, *rng.sample(known, min(len(known), 20))], rng)
            try:
                db = _checked_call(domain, db, tool, raw, me)
            except ToolError:
                continue
            except Exception as error:  # noqa: BLE001 - any other exception is the finding
                yield f"{tool.name}({raw}) raises {error!r}"
                continue
            if tool.writes:
                trail.append((f"{tool.name}({raw})", db))
        if domain.broken_invariants(db):
            call, broken = next((call, b) for call, state in trail if (b := domain.broken_invariants(state)))
            yield f"{call} breaks the invariants {broken}"


def _checked_call(domain: Domain, db: State, tool: Tool[Any], raw: dict[str, Any], me: Row) -> State:
    result, after = tool.run(db, raw, me)
    to_json(result)
    domain.verdicts(db.fork(), tool, raw, me)
    touched = after.reads | {key for key, row in after.edits.items() if db.edits.get(key) is not row}
    if tool.caller == "assistant" and any(issubclass(kind, Device) for kind, _ in touched):
        raise PermissionError("an agent's tool reaches the customer's device")
    hash(tuple(after.edits.values()))
    return after


def _arguments(tool: Tool[Any], model: Action, others: Sequence[Action], rng: Random) -> dict[str, Any]:
    raw = {}
    for name, schema in tool.schema["function"]["parameters"]["properties"].items():
        seen = [action.arguments[name] for action in others if name in action.arguments]
        if name in model.arguments and rng.random() < 0.7:
            raw[name] = model.arguments[name]
        elif seen and (name in tool.references or rng.random() < 0.4):
            raw[name] = rng.choice(seen)
        else:
            raw[name] = _odd_value(schema, rng.choice(seen) if seen else None, rng)
    return raw


def _odd_value(schema: dict[str, Any], usual: Any, rng: Random) -> Any:
    if "anyOf" in schema:
        return _odd_value(rng.choice(schema["anyOf"]), usual, rng)
    if "enum" in schema:
        return rng.choice(schema["enum"])
    if schema.get("type") == "array":
        items = usual if isinstance(usual, list) and usual else [None]
        picks = rng.choices(items, k=rng.randrange(4))
        return [item if rng.random() < 0.6 else _odd_value(schema.get("items", {}), item, rng) for item in picks]
    if "properties" in schema:
        fields = usual if isinstance(usual, dict) else {}
        return {
            name: fields[name] if name in fields and rng.random() < 0.6 else _odd_value(part, fields.get(name), rng)
            for name, part in schema["properties"].items()
        }
    return rng.choice(_ODD_VALUES.get(schema.get("type", ""), [None]))
