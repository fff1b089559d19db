"""A loopback model server that holds the same synthetic conversation with any harness, and clocks its client."""

import asyncio
import json
import random
import string
from contextlib import asynccontextmanager

from aiohttp import web

AGENT, USER = "gpt-4o", "gpt-4o-mini"
PEER_LOOKUPS = [("get_order_details", {"order_id": "#W2378156"})]


class Conversation:
    """In each round the user speaks, and the agent looks something up and answers. Then the user stops."""

    def __init__(self, lookups, rounds=6, delay=0.0):
        self.requests_per_episode = 3 * rounds + 1
        self.requests = self.finished = self.in_flight = self.peak_in_flight = self.others = 0
        self.recorded = []
        """The bodies of the first episode's worth of requests."""
        self.on_finished = lambda: None
        self._lookups, self._rounds, self._delay = lookups, rounds, delay
        self._chance = random.Random(0)
        # Random words compress worse than English does, so the stored size is not flattered.
        self._words = ["".join(self._chance.choices(string.ascii_lowercase, k=5)) for _ in range(5_000)]

    async def answer(self, request):
        body = await request.json()
        self.requests += 1
        if len(self.recorded) < self.requests_per_episode:
            self.recorded.append(body)
        self.in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self.in_flight)
        await asyncio.sleep(self._delay)
        self.in_flight -= 1
        choice = {"index": 0, "message": {"role": "assistant", **self._reply(body)}, "finish_reason": "stop"}
        prompt = 2_400 + 60 * len(body["messages"])
        usage = {"prompt_tokens": prompt, "completion_tokens": 60, "total_tokens": prompt + 60}
        reply = {"id": "1", "object": "chat.completion", "created": 0, "model": body["model"], "usage": usage}
        return web.json_response(reply | {"choices": [choice]})

    def _reply(self, body):
        messages = body["messages"]
        if body["model"] == USER:
            if sum(message["role"] == "assistant" for message in messages) < self._rounds:
                return self._text(25)
            self.finished += 1
            self.on_finished()
            return {"content": "###STOP###"}
        if body["model"] != AGENT:  # τ²-bench's judge
            self.others += 1
            return {"content": '{"results": []}'}
        if messages[-1]["role"] == "tool":
            return self._text(60)
        name, arguments = self._chance.choice(self._lookups)
        call = {"name": name, "arguments": json.dumps(arguments)}
        return {"content": None, "tool_calls": [{"id": f"call_{self.requests}", "type": "function", "function": call}]}

    def _text(self, words):
        return {"content": " ".join(self._chance.choices(self._words, k=words))}


@asynccontextmanager
async def serving(conversation):
    app = web.Application(client_max_size=2**26)
    app.router.add_post("/{path:.*}", conversation.answer)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    finally:
        await runner.cleanup()
