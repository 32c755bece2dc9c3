"""The memory that a real web process takes for large webhooks, and gives back."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import urllib3

from models.database import db
from models.event import Event
from models.values import dumps
from tests.support.driver import chain, node, set_
from tests.support.servers import eventually, free_port, is_listening

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

ROWS = [{"id": number, "note": 'a "quoted" note ' * 10} for number in range(115_000)]


def test_many_at_once_take_little_more_than_one_and_leave_little_behind(runwell, spawn, configure):
    port, body = free_port(), dumps(ROWS).encode()
    configure(PORT=str(port))
    runwell.publish(chain(set_(a=1), trigger=node("trigger.webhook")))
    hook, web = runwell.hook(), spawn("web", WEB_PROCESSES="1")
    eventually(lambda: is_listening(port))

    def post(body):
        headers = {"Content-Type": "application/json"}
        return urllib3.request("POST", hook, body=body, headers=headers, timeout=120).json()

    def megabytes(field):
        [pid] = set(web.living()) - {web.popen.pid}
        return (
            int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) >> 10
        )

    post(b"{}")
    before = megabytes("VmRSS")
    with ThreadPoolExecutor(8) as senders:
        answers = list(senders.map(post, [body] * 8))

    assert [answer["verdict"] for answer in answers] == ["started"] * 8
    assert db.session.get_one(Event, answers[0]["event_id"]).payload["body"] == ROWS
    assert megabytes("VmHWM") - before < 300
    eventually(lambda: megabytes("VmRSS") - before < 40, 5)
