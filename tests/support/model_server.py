"""A scriptable OpenAI-compatible server on loopback.

    with ModelServer(error(429), calls(("get_order", {"order_id": "A1"})), "Done.") as server:
        ...  # point a model at server.url, then look at server.requests

Each request takes the next step of the script, and the last step repeats. A step is text, an assistant message, a
`Raw` response, or a function (plain or async) from the Request to any of those.
"""

import asyncio
import inspect
import json
import threading
import time
from dataclasses import dataclass, field

from aiohttp import web

USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}


@dataclass
class Request:
    body: dict
    headers: dict
    time: float
    http: web.Request = field(repr=False)

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def text(self):
        """Everything that the model was sent."""
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def tool_names(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]


@dataclass
class Raw:
    body: str | bytes
    status: int = 200
    headers: dict = field(default_factory=dict)


def calls(*requested, **fields):
    """An assistant message with tool calls, each (name, arguments). Text arguments are sent as they are."""
    tool_calls = [
        {
            "id": f"call_{number}",
            "type": "function",
            "function": {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)},
        }
        for number, (name, arguments) in enumerate(requested)
    ]
    return {"content": None, "tool_calls": tool_calls, **fields}


def error(status, message="Try again later.", retry_after=None):
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return Raw(json.dumps({"error": {"message": message, "type": "error"}}), status, headers)


async def stall(request):
    await asyncio.Event().wait()


def endless(chunk, pause=0.0):
    """A step that sends `chunk` for ever."""

    async def stream(request):
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        await response.prepare(request.http)
        while True:
            await response.write(chunk)
            await asyncio.sleep(pause)

    return stream


class ModelServer:
    def __init__(self, *script, usage=USAGE):
        self.script = script
        self.usage = usage
        self.requests = []
        self.peak_in_flight = 0
        self._in_flight = 0

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *exception):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/{path:.*}", self._answer)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=2048).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def _answer(self, http):
        request = Request(await http.json(), dict(http.headers), time.monotonic(), http)
        step = self.script[min(len(self.requests), len(self.script) - 1)]
        self.requests.append(request)
        self._in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self._in_flight)
        try:
            while callable(step):
                step = step(request)
                step = await step if inspect.isawaitable(step) else step
        except ConnectionError:
            step = Raw("")
        finally:
            self._in_flight -= 1
        if isinstance(step, Raw):
            return web.Response(
                body=step.body, status=step.status, headers=step.headers, content_type="application/json"
            )
        message = {"role": "assistant", **({"content": step} if isinstance(step, str) else step)}
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        body = {
            "id": "1",
            "object": "chat.completion",
            "created": 0,
            "model": request.body["model"],
            "choices": [choice],
        }
        return web.json_response(body | ({"usage": self.usage} if self.usage else {}))
