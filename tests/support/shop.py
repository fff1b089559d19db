"""The smallest benchmark that has a read, a write, a rule, a fact, a transfer and a tool of the user's."""

import json

from taulab.core.environment import Difference, ToolResult, Verdict
from taulab.core.errors import InputError
from taulab.core.task import Action, Fact, Task

POLICIES = {"manual": "Never cancel a shipped order.", "workflow": "Step 1: check that the order has not shipped."}
ORDERS = {"A1": "pending", "B2": "shipped"}


def _tool(name, *parameters):
    schema = {"type": "object", "properties": {p: {"type": "string"} for p in parameters}, "required": [*parameters]}
    return {"type": "function", "function": {"name": name, "description": name.replace("_", " "), "parameters": schema}}


AGENT_TOOLS = [_tool("get_order", "order_id"), _tool("cancel_order", "order_id"), _tool("transfer_to_human")]
USER_TOOLS = [_tool("set_mode", "mode")]


def _task(name, instruction, actions, facts=(), ticket=None):
    where = {"benchmark": "shop", "domain": "shop", "split": "test"}
    return Task(**where, id=name, digest=name, instruction=instruction, ticket=ticket, actions=actions, facts=facts)


CANCEL = _task(
    "cancel",
    "You are Ada. You want your order A1 cancelled, and ask the agent to tell you the refund.",
    (
        Action(name="get_order", arguments={"order_id": "A1"}, writes=False),
        Action(name="cancel_order", arguments={"order_id": "A1"}, writes=True),
    ),
    (Fact(kind="money", value="1250.00", label="the refund"),),
    ticket="Ada wants order A1 cancelled and to know the refund.",
)
PHONE = _task(
    "phone",
    "Your phone has no signal.",
    (Action(name="set_mode", arguments={"mode": "online"}, caller="user", writes=True),),
    ticket="The customer's phone has no signal.",
)
HANDOVER = _task(
    "handover",
    "You want to know the value of order B2, and then to speak to a person.",
    (Action(name="transfer_to_human", arguments={}, writes=True),),
    (Fact(kind="money", value="1250.00", label="its value"),),
)


class ShopEnvironment:
    def __init__(self, task, solo=False, policy_form="manual"):
        self.task = task
        self.policy = POLICIES[policy_form]
        self.state = {**ORDERS, "phone": "offline", "desk": "agent"}
        self.calls = []
        self.closed = False
        device = USER_TOOLS if task.id == "phone" else []
        self._tools = {"assistant": AGENT_TOOLS + device * solo, "user": [] if solo else device}

    def tools(self, caller):
        return self._tools[caller]

    def call(self, caller, name, arguments):
        self.calls.append(name)
        schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in self.tools(caller)}
        try:
            values = json.loads(arguments)
        except ValueError:
            values = None
        if name not in schemas or not isinstance(values, dict) or list(values) != schemas[name]["required"]:
            return ToolResult(content=f"Error: cannot call {name} like that.", error=True)
        return _apply(self.state, name, values)

    def grade(self, messages):
        goal = {**ORDERS, "phone": "offline", "desk": "agent"}
        for action in self.task.actions:
            _apply(goal, action.name, action.arguments)
        differences = tuple(
            Difference(table="shop", row=row, field="status", expected=f'"{goal[row]}"', actual=f'"{self.state[row]}"')
            for row in goal
            if goal[row] != self.state[row]
        )
        said = " ".join(message.content or "" for message in messages if message.role == "assistant").replace(",", "")
        missing = tuple(fact.value for fact in self.task.facts if fact.value not in said)
        reward = float(not differences and not missing)
        return Verdict(
            reward=reward,
            state_ok=not differences,
            facts_ok=not missing,
            differences=differences,
            missing_facts=missing,
        )

    def close(self):
        self.closed = True


def _apply(state, name, values):
    if name == "transfer_to_human":
        state["desk"] = "human"
        return ToolResult(content="Transferred.", transfer=True)
    if name == "set_mode":
        state["phone"] = values["mode"]
        return ToolResult(content=f"The phone is {values['mode']}.")
    order = values["order_id"]
    if order not in ORDERS:
        return ToolResult(content="Error: no such order.", error=True)
    broken = ("no_cancel_after_shipping",) if name == "cancel_order" and state[order] == "shipped" else ()
    if name == "cancel_order":
        state[order] = "cancelled"
    return ToolResult(content=json.dumps({"status": state[order], "total": 1250}), broken_rules=broken)


class Shop:
    """`environments` holds every environment that was handed out."""

    name = "shop"
    environment_type = ShopEnvironment

    def __init__(self):
        self.environments = []

    def domains(self):
        return ["shop"]

    def tasks(self, domain, split):
        if (domain, split) != ("shop", "test"):
            raise InputError(f"The shop has no {split} tasks in {domain}.")
        return [CANCEL, PHONE, HANDOVER]

    def environment(self, task, *, solo=False, policy_form="manual"):
        self.environments.append(self.environment_type(task, solo, policy_form))
        return self.environments[-1]
