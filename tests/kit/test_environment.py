import json
from random import Random

import pytest

from taulab.core.errors import InputError
from taulab.core.messages import Message
from taulab.domains import open_benchmark
from taulab.tracer.probes import stated_facts

BENCHMARK = open_benchmark()


@pytest.fixture
def task():
    return next(task for task in BENCHMARK.tasks("retail", "test") if task.intents == ("Return",))


def perform(environment, task):
    return [environment.call(action.caller, action.name, json.dumps(action.arguments)) for action in task.actions]


def said(text, role="assistant"):
    return [Message(role=role, content=text)]


def test_grading_twice_gives_the_same_verdict_and_changes_nothing(task):
    environment, messages = BENCHMARK.environment(task), said(stated_facts(task))
    assert not environment.grade(messages).state_ok
    perform(environment, task)
    assert environment.grade(messages) == environment.grade(messages)
    assert environment.grade(messages).reward == 1
    assert messages == said(stated_facts(task))
    assert BENCHMARK.environment(task).grade(messages).reward == 0


def test_a_fact_counts_only_when_the_agent_says_it(task):
    environment = BENCHMARK.environment(task)
    perform(environment, task)
    hidden = [*said(stated_facts(task), "user"), Message(role="assistant", reasoning=stated_facts(task))]
    verdict = environment.grade(hidden)
    assert (verdict.reward, verdict.state_ok, verdict.facts_ok) == (0, True, False)
    assert verdict.missing_facts[0].startswith("the refund for the")


def test_a_changed_amount_fails_shows_its_field_and_breaks_its_rule(task):
    environment, arguments = BENCHMARK.environment(task), json.loads(json.dumps(task.actions[-1].arguments))
    arguments["refunds"][-1]["amount_cents"] -= 1
    result = environment.call("assistant", "return_item", json.dumps(arguments))
    verdict = environment.grade(said(stated_facts(task)))
    assert result.broken_rules == ("restocking",)
    assert verdict.reward == 0
    (item,) = [difference for difference in verdict.differences if difference.table == "item"]
    assert (item.field, int(item.actual) - int(item.expected)) == ("paid_cents", 1)


def test_refunds_in_another_order_pass():
    task = next(
        task
        for task in BENCHMARK.tasks("retail", "test")
        if any(len(action.arguments.get("refunds", ())) > 1 for action in task.actions)
    )
    environment = BENCHMARK.environment(task)
    for action in task.actions:
        arguments = {k: v[::-1] if k == "refunds" else v for k, v in action.arguments.items()}
        assert environment.call("assistant", action.name, json.dumps(arguments)).broken_rules == ()
    assert environment.grade(said(stated_facts(task))).reward == 1


def test_a_needless_transfer_fails(task):
    environment = BENCHMARK.environment(task)
    perform(environment, task)
    assert environment.call("assistant", "transfer_to_human", '{"summary": "Upset."}').transfer
    assert environment.grade(said(stated_facts(task))).reward == 0


def test_invented_tools_and_the_other_partys_tools_are_errors(task):
    environment = BENCHMARK.environment(task)
    assert environment.call("assistant", "give_refund", "{}").error
    assert environment.call("user", task.actions[0].name, json.dumps(task.actions[0].arguments)).error
    assert environment.tools("user") == []


def test_mangled_arguments_are_answered_and_an_error_changes_nothing(task):
    rng, write = Random(0), task.actions[-1]
    untouched = BENCHMARK.environment(task).grade([])
    errors = 0
    for _ in range(500):
        text = list(json.dumps(write.arguments))
        for _ in range(rng.randint(1, 3)):
            text[rng.randrange(len(text))] = rng.choice(
                ["", '"', "{", "]", "-", "null", "1e999", "NaN", "\0", "9" * 30]
            )
        environment = BENCHMARK.environment(task)
        if environment.call("assistant", write.name, "".join(text)).error:
            errors += 1
            assert environment.grade([]) == untouched
    assert errors > 400


def test_a_policy_form_that_the_domain_lacks_is_refused(task):
    with pytest.raises(InputError, match="no 'workflow' form"):
        BENCHMARK.environment(task, policy_form="workflow")
