"""The work of `bin/bench restate`, in Restate's SDK. It runs in an environment of its own."""

from functools import cache
from typing import Any

import aiohttp
import restate

Given = dict[str, Any]
chain, caller, loop, hook = map(restate.Workflow, ("Chain", "Caller", "Loop", "Hook"))


@cache
def _http() -> Any:
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))


async def _add_one(n: int, url: str | None) -> int:
    if url:
        async with _http().post(url, json={"n": n}) as response:
            assert (await response.json())["ok"]
    return n + 1


async def _action_of(body: Given) -> Any:
    return body["action"]


async def _chain(context: Any, given: Given) -> int:
    n = 0
    for _ in range(given["steps"]):
        n = await context.run_typed("add", _add_one, n=n, url=given.get("url"))
    return n


async def _caller(context: Any, given: Given) -> Any:
    return await context.workflow_call(_run_chain, context.key(), {"steps": 1})


async def _loop(context: Any, given: Given) -> int:
    total = 0
    running: list[Any] = []
    items = list(given["items"])
    while items or running:
        while items and len(running) < given["concurrency"]:
            key = f"{context.key()}-{items.pop()}"
            running.append(context.workflow_call(_run_chain, key, {"steps": 1}))
        done, running = await restate.wait_completed(*running)
        for child in done:
            total += await child
    return total


async def _hook(context: Any, body: Given) -> Any:
    return await context.run_typed("keep", _action_of, body=body)


_run_chain = chain.main("run")(_chain)
caller.main("run")(_caller)
loop.main("run")(_loop)
hook.main("run")(_hook)
app = restate.app([chain, caller, loop, hook])
