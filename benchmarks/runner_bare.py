"""The floor for runner_speed.py: recorded requests, sent through litellm with nothing around them."""

import asyncio
import json
import sys
from pathlib import Path

import litellm


async def main(url, recording, episodes, concurrency):
    bodies = json.loads(Path(recording).read_text())
    waiting = iter(range(int(episodes)))

    async def replay():
        for _ in waiting:
            for body in bodies:
                model = f"openai/{body['model']}"
                await litellm.acompletion(**body | {"model": model}, api_base=url, api_key="none", max_retries=0)

    await asyncio.gather(*(replay() for _ in range(int(concurrency))))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
