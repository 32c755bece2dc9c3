"""Clients that post webhooks, and take little of the CPU being measured."""

import asyncio
import json
import time
from collections.abc import Iterator
from itertools import count as counting
from itertools import takewhile
from urllib.parse import urlsplit

BODY = json.dumps({"action": "opened"} | {f"key_{n}": "some ordinary text" for n in range(256)})


def post(url: str, count: int, clients: int = 1, body: str = BODY) -> list[bytes]:
    """Each client keeps its connection, and posts again once it is answered. Gives the answers.

    `{n}` in the URL becomes each request's number.
    """
    return asyncio.run(_post_all(url, body, iter(range(count)), clients))


def post_for(url: str, seconds: float, clients: int) -> int:
    ends = time.monotonic() + seconds
    turns = takewhile(lambda _: time.monotonic() < ends, counting())
    return len(asyncio.run(_post_all(url, BODY, turns, clients)))


async def _post_all(url: str, body: str, turns: Iterator[int], clients: int) -> list[bytes]:
    address, answers = urlsplit(url), []
    request = (
        f"POST {address.path} HTTP/1.1\r\nHost: {address.netloc}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    ).encode()

    async def client() -> None:
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        for turn in turns:
            writer.write(request.replace(b"{n}", b"%d" % turn, 1))
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            length = int(head.partition(b"content-length:")[2].split()[0])
            answers.append(await reader.readexactly(length))
            assert head.startswith(b"http/1.1 20"), (head, answers[-1])
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return answers
