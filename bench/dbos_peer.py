"""One DBOS process doing its share of the work. It runs in an environment of its own.

Says "ready" once warm, starts at a line on standard input, and prints the time when it ends.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import urllib3
from dbos import DBOS

database_url, runs, steps, url, name, threads = sys.argv[1:]
http = urllib3.PoolManager(maxsize=500)
config = {"name": "bench", "system_database_url": database_url, "executor_id": name}
DBOS(config={**config, "enable_otlp": False, "run_admin_server": False, "log_level": "ERROR"})


def _work(n: int) -> int:
    if url:
        assert http.request("GET", url).json()["ok"]
    return n + 1


def _chain(n: int) -> int:
    for _ in range(int(steps)):
        n = step(n)
    return n


step = DBOS.step()(_work)
chain = DBOS.workflow()(_chain)


def run_chains(count: int) -> None:
    with ThreadPoolExecutor(int(threads)) as starters:
        handles = list(starters.map(lambda n: DBOS.start_workflow(chain, n), range(count)))
    assert [handle.get_result() for handle in handles] == [n + int(steps) for n in range(count)]


DBOS.launch()
run_chains(10)
print("ready", flush=True)
input()
run_chains(int(runs))
print(time.time(), flush=True)
DBOS.destroy()
