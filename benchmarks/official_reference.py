"""The reference half of official_rewards.py. It runs in the peer's interpreter and shares no code with the bridge.

Scripted players go through the peer's own loop: τ²-bench's orchestrator, or τ-bench's `reset` and `step`.
It writes each script and the reward that the peer gave it.

    python official_reference.py BENCHMARK DOMAIN SPLIT MODE POLICY_FORM OUT.json
"""

import builtins
import copy
import json
import sys
from pathlib import Path
from types import SimpleNamespace


def with_wrong_argument(steps, every_step):
    """The last argument of the last call takes a value that another task uses, so that the call often succeeds."""
    steps = copy.deepcopy(steps)
    for step in reversed(steps):
        for key, value in reversed(step["arguments"].items()):
            others = (other["arguments"].get(key, value) for other in every_step if other["name"] == step["name"])
            step["arguments"][key] = next((other for other in others if other != value), "unknown")
            return steps
    return steps


def scripts(steps, facts, every_step):
    return {
        "gold": (steps, facts),
        "idle": ([], []),
        "last call dropped": (steps[:-1], facts),
        "last call repeated": (steps + steps[-1:], facts),
        "wrong argument": (with_wrong_argument(steps, every_step), facts),
        "facts unsaid": (steps, []),
    }


def tau_bench(domain, split, _solo, _form):
    from tau_bench.envs import get_env
    from tau_bench.types import Action

    # The human simulator reads its turns from `input`.
    builtins.input = lambda heard: "###STOP###" if heard.startswith("Goodbye") else "Go on."
    env = get_env(domain, user_strategy="human", user_model="", task_split=split, task_index=0)

    def play(index, steps, facts):
        env.reset(task_index=int(index))
        actions = [Action(name="respond", kwargs={"content": fact}) for fact in facts]
        actions += [Action(name=step["name"], kwargs=step["arguments"]) for step in steps]
        for action in [*actions, Action(name="respond", kwargs={"content": "Goodbye"})]:
            if (response := env.step(action)).done:
                return response.reward
        raise AssertionError("the episode did not end")

    gold = {
        str(index): (
            [{"caller": "assistant", "name": action.name, "arguments": action.kwargs} for action in task.actions],
            task.outputs,
        )
        for index, task in enumerate(env.tasks)
    }
    return copy.deepcopy(gold), play


def tau2_players(steps, facts, solo):
    """An agent and a user who share one script, and hand over with a word when the next call is the other's."""
    from tau2.agent.llm_agent import LLMSoloAgent
    from tau2.data_model.message import AssistantMessage, ToolCall, UserMessage
    from tau2.user.user_simulator import DummyUser

    class Player:
        def __init__(self, role, message_type):
            self.role, self.message_type = role, message_type

        def get_init_state(self, message_history=None):
            return None

        def stop(self, *_):
            pass

        def generate_next_message(self, _message, state):
            if self.role == "assistant" and facts and not solo:
                return self.message_type(role=self.role, content=facts.pop(0)), state
            if steps and (solo or steps[0]["caller"] == self.role):
                step = SimpleNamespace(**steps.pop(0))
                call = ToolCall(id=f"c{len(steps)}", name=step.name, arguments=step.arguments, requestor=self.role)
                return self.message_type(role=self.role, tool_calls=[call]), state
            finished = solo or (self.role == "user" and not steps and not facts)
            return self.message_type(role=self.role, content="###STOP###" if finished else "Go on."), state

    # The orchestrator insists on these two classes in solo mode.
    agent, user = (type("Scripted", (Player, base), {}) for base in (LLMSoloAgent, DummyUser))
    return agent("assistant", AssistantMessage), user("user", UserMessage)


def tau2_bench(domain, split, solo, form):
    from loguru import logger
    from tau2.evaluator.evaluator import EvaluationType, evaluate_simulation
    from tau2.evaluator.evaluator_nl_assertions import NLAssertionsEvaluator
    from tau2.orchestrator.orchestrator import Orchestrator
    from tau2.registry import registry

    logger.remove()
    # The judge model is left out by letting it find nothing to object to.
    NLAssertionsEvaluator.evaluate_nl_assertions = lambda *_: []
    tasks = {task.id: task for task in registry.get_tasks_loader(domain)(split)}
    world = domain if form == "manual" else f"{domain}-{form}"

    def play(task_id, steps, facts):
        task = copy.deepcopy(tasks[task_id])
        agent, user = tau2_players(steps, facts, solo)
        env = registry.get_env_constructor(world)(solo_mode=solo)
        simulation = Orchestrator(world, agent, user, env, task, max_steps=200, solo_mode=solo).run()
        return evaluate_simulation(simulation, task, EvaluationType.ALL, solo, world).reward

    gold = {
        task.id: (
            [
                {"caller": action.requestor, "name": action.name, "arguments": action.arguments}
                for action in task.evaluation_criteria.actions or ()
            ],
            task.evaluation_criteria.communicate_info or [],
        )
        for task in tasks.values()
    }
    return gold, play


def main(benchmark, domain, split, mode, form, out):
    gold, play = {"tau-bench": tau_bench, "tau2-bench": tau2_bench}[benchmark](domain, split, mode == "solo", form)
    every_step = [step for steps, _ in gold.values() for step in steps]
    played = {}
    for task, (gold_steps, gold_facts) in gold.items():
        for agent, (steps, facts) in scripts(gold_steps, gold_facts, every_step).items():
            # A perturbation that changes nothing would only count the gold episode twice.
            if agent in ("gold", "idle") or (steps, facts) != (gold_steps, gold_facts):
                reward = play(task, copy.deepcopy(steps), list(facts))
                played.setdefault(agent, {})[task] = {"steps": steps, "facts": facts, "reward": reward}
    Path(out).write_text(json.dumps(played), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
