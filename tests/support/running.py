"""For tests of whole runs."""

import time


def served(server, **settings):
    """Settings that put both players on a ModelServer, at one dollar a reply."""
    common = {"agent": "agent", "simulator": "user", "transport": "direct", "backoff": 0}
    for role in ("agent", "simulator"):
        common |= {f"{role}_url": server.url, f"{role}_input_price": 10_000, f"{role}_output_price": 0}
    return common | settings


def small_talk(request):
    """An episode of three replies: the user asks, the agent answers, the user stops."""
    if request.body["model"] == "agent":
        return "Sorry, I cannot."
    return "###STOP###" if any(message["role"] == "assistant" for message in request.messages) else "Hello."


def counts(store):
    """Rows, distinct cells and trials, and scored rows."""
    cell = "(domain, task_id, condition, model, simulator, trial)"
    return store.query(f"select count(*), count(distinct {cell}), count(success) from episodes").row(0)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)
