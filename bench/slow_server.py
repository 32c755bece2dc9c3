"""A loopback server that answers after 50 ms, and takes little of the CPU being measured."""

import asyncio
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tests.support.servers import eventually, free_port, is_listening

DELAY_SECONDS = 0.05
_LENGTH = re.compile(rb"content-length: *(\d+)", re.I)
_ANSWER = (
    b'HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 11\r\n\r\n{"ok":true}'
)


@contextmanager
def slow_server() -> Iterator[str]:
    """Gives its URL."""
    port = free_port()
    with subprocess.Popen([sys.executable, "-m", "bench.slow_server", str(port)]) as process:
        try:
            eventually(lambda: is_listening(port))
            yield f"http://127.0.0.1:{port}/"
        finally:
            process.kill()


async def _answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while head := await reader.readuntil(b"\r\n\r\n"):
            if length := _LENGTH.search(head):
                await reader.readexactly(int(length[1]))
            await asyncio.sleep(DELAY_SECONDS)
            writer.write(_ANSWER)
    writer.close()


async def _serve(port: int) -> None:
    server = await asyncio.start_server(_answer, "127.0.0.1", port, backlog=2048)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve(int(sys.argv[1])))
