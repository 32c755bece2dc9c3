"""Retention deletes a million old runs while webhooks keep arriving."""

import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta
from statistics import quantiles

import click
import urllib3
from sqlalchemy import ColumnElement, delete, func, select

from bench.instance import runwell_up
from bench.seeded import DATABASES, admin_of, database_in
from models import clock
from models.database import db, transaction
from models.duty import DutyRecord
from models.file import File
from models.run import Run, RunStatus
from tests.support.past import BUSY, write_past

_BODY = {"title": "Fresh", "lines": ["some ordinary text"] * 50}


@click.command()
@click.option("--runs", "count", default=1_000_000, show_default=True)
@click.option("--rate", default=50, show_default=True, help="Webhooks a second.")
@click.option("--database", "kinds", type=click.Choice(DATABASES), multiple=True, default=DATABASES)
def retention(count: int, rate: int, kinds: list[str]) -> None:
    """Fails on any answer but 202, on a file that is left, and on a waiting run's lost child."""
    for kind in kinds:
        with database_in(kind, None, "retention") as url:
            with admin_of(url) as admin:
                write_past(admin, count, 50, timedelta(days=400), timedelta(days=200))
                kept = _of_waiting_runs()
                with transaction():  # so that it does not begin before the webhooks do
                    db.session.add(DutyRecord(name="retention", ran_at=clock.now()))
            with runwell_up(url) as runwell, admin_of(url):
                address = runwell.call("GET", f"/workflows/{BUSY}")["webhooks"]["hook"]
                began = time.monotonic()
                answers = _send_during_retention(address, rate)
                took = time.monotonic() - began
                runwell.wait_until_idle(BUSY)
                statuses = Counter(status for status, _ in answers)
                assert statuses == {202: len(answers)}, statuses
                fresh = _count(Run.id > count, Run.status == RunStatus.SUCCEEDED)
                assert fresh == len(answers), f"{fresh} runs for {len(answers)} webhooks"
                remaining = _count(Run.id <= count), _of_waiting_runs()
                assert remaining == (kept, kept), f"{remaining} old runs are left, and not {kept}"
                left = select(func.count()).where(
                    func.coalesce(File.run_id, File.event_id).not_in(select(Run.id))
                )
                assert db.session.scalar(left) == 0
        cuts = quantiles((seconds * 1000 for _, seconds in answers), n=100, method="inclusive")
        click.echo(
            f"{kind:11} {count - kept:,} runs deleted in {took:.0f} s, and {kept:,} kept; "
            f"{len(answers):,} webhooks, all 202, in {cuts[49]:.0f} ms at the median "
            f"and {cuts[98]:.0f} ms at the 99th percentile"
        )


def _send_during_retention(address: str, rate: int) -> list[tuple[int, float]]:
    """On a fixed beat, however slow the answers are. Gives each one's status and seconds."""

    def post(due: float) -> tuple[int, float]:
        status = http.request("POST", address, json=_BODY, retries=False).status
        return status, time.monotonic() - due

    with transaction() as connection:  # a night that was missed is made up for at once
        connection.execute(delete(DutyRecord).filter_by(name="retention"))
    sent: list[Future[tuple[int, float]]] = []
    began = time.monotonic()
    with urllib3.PoolManager(maxsize=rate) as http, ThreadPoolExecutor(rate) as clients:
        while db.session.get(DutyRecord, "retention") is None:
            db.session.rollback()
            for _ in range(rate):
                due = began + len(sent) / rate
                time.sleep(max(due - time.monotonic(), 0))
                sent.append(clients.submit(post, due))
    return [each.result() for each in sent]


def _of_waiting_runs() -> int:
    """Those runs, and their children. An old test goes, whether or not it has ended."""
    waiting = select(Run.id).filter_by(status=RunStatus.WAITING, test=False)
    return _count(Run.id.in_(waiting)) + _count(Run.parent_id.in_(waiting))


def _count(*conditions: ColumnElement[bool]) -> int:
    return db.session.execute(select(func.count(Run.id)).where(*conditions)).scalar_one()
