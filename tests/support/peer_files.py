"""Small result files in the peers' formats. Every episode in them is made up."""

import json
import uuid
from pathlib import Path

from taulab.store import Store

LABELS = {
    "emotion_family": "anger",
    "emotion_leaf": "frustration",
    "dimension_politeness": "cold",
    "dimension_urgency": "high",
    "dimension_trust_in_agent": "skeptical",
}


def save(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def stored(columns="task_id, success", runs="runs"):
    return Store(runs).query(f"SELECT {columns} FROM episodes ORDER BY ALL").rows()


def snapshot(folder="runs"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def openai_call(name, call_id="call_1"):
    return {"role": "assistant", "tool_calls": [{"id": call_id, "function": {"name": name, "arguments": "{}"}}]}


def tau_record(task_id=0, reward=1.0, trial=0, *, said="Thanks, bye", task=None, **changes):
    actions = [{"name": "get_lamp", "kwargs": {"id": "L1"}}, {"name": "return_lamp", "kwargs": {"id": "L1"}}]
    return {
        "task_id": task_id,
        "reward": reward,
        "trial": trial,
        "info": {
            "task": {"instruction": f"Return lamp {task_id}.", "actions": actions, "outputs": [], **(task or {})},
            "user_cost": 0.002,
            "reward_info": {"reward": reward, "info": {"r_actions": float(reward == 1)}},
        },
        "traj": [
            {"role": "system", "content": "# Retail agent policy\nBe brief."},
            {"role": "user", "content": "My lamp is broken."},
            openai_call("get_lamp"),
            {"role": "tool", "tool_call_id": "call_1", "content": "Error: no such lamp"},
            openai_call("return_lamp"),
            {"role": "tool", "tool_call_id": "call_1", "content": "returned"},
            {"role": "assistant", "content": "It is on its way back."},
            {"role": "user", "content": f"{said} ###STOP###"},
        ],
    } | changes


def tau2_simulation(task_id="0", reward=1.0, trial=0, *, salt="", **changes):
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    toggle = {"id": "u1", "name": "toggle_lamp", "arguments": {"on": True}, "requestor": "user"}
    return {
        "id": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{task_id} {trial} {salt}")),
        "task_id": task_id,
        "trial": trial,
        "start_time": "2026-01-05T09:00:00",
        "duration": 12.5,
        "termination_reason": "user_stop",
        "agent_cost": 0.02,
        "user_cost": None,
        "reward_info": None if reward is None else {"reward": reward, "db_check": {"db_match": reward == 1}},
        "messages": [
            {"role": "assistant", "content": "Switch it on, please.", "usage": usage, "reasoning": "Power first."},
            {"role": "user", "content": None, "tool_calls": [toggle], "usage": usage},
            {"role": "tool", "id": "u1", "content": "It glows.", "requestor": "user", "error": False},
            {"role": "user", "content": "###STOP###", "usage": usage},
        ],
    } | changes


def tau2_results(simulations, *, agent=None, user=None, scenario=None, domain="retail"):
    action = {"name": "toggle_lamp", "arguments": {"on": True}, "requestor": "user"}
    tasks = [
        {
            "id": task_id,
            "user_scenario": {
                "instructions": {"reason_for_call": "A dark lamp.", "known_info": None},
                **(scenario or {}),
            },
            "evaluation_criteria": {"actions": [action]},
        }
        for task_id in dict.fromkeys(simulation["task_id"] for simulation in simulations)
    ]
    info = {
        "max_steps": 200,
        "agent_info": {
            "implementation": "llm_agent",
            "llm": "agent-a",
            "llm_args": {"temperature": 0},
            **(agent or {}),
        },
        "user_info": {"implementation": "user_simulator", "llm": "user-a", "llm_args": None, **(user or {})},
        "environment_info": {"domain_name": domain, "policy": "Be brief."},
    }
    return {"info": info, "tasks": tasks, "simulations": simulations}


def submission(tasks, **changes):
    return {"model_name": "agent-a", "results": {"user-a": {"tasks": tasks, **changes}}}
