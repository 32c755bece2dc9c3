"""Every page and API list over millions of runs: first, deep, filtered and searched."""

import timeit
import urllib.request
from datetime import timedelta
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlsplit

import click
from sqlalchemy import func, select

from bench.instance import runwell_up
from bench.seeded import DATABASES, admin_of, database_in
from jobs.accounts.tokens import one_time_link
from models.database import db
from models.run import Run
from models.title_search import index_titles
from models.token import TokenPurpose
from tests.support.lists import every_list
from tests.support.past import write_past

_TARGET_MS = 100
# Within the default retention, so that nothing is deleted while the lists are timed.
_HISTORY = timedelta(days=170)


@click.command()
@click.option("--runs", "count", default=3_000_000, show_default=True)
@click.option("--workflows", default=200, show_default=True, type=click.IntRange(5))
@click.option("--database", "kinds", type=click.Choice(DATABASES), multiple=True, default=DATABASES)
@click.option(
    "--keep", type=click.Path(path_type=Path), help="A folder that keeps the rows for next time."
)
@click.option("--repeat", default=20, show_default=True, type=click.IntRange(2))
def lists(count: int, workflows: int, kinds: list[str], keep: Path | None, repeat: int) -> None:
    """Whole responses over HTTP, one at a time. One run in thirty is a failure to review."""
    for kind in kinds:
        with database_in(kind, keep, f"runs-{count}") as url:
            _prepare(url, count, workflows)
            with runwell_up(url) as runwell:
                browser = urllib.request.build_opener(
                    urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
                )
                browser.addheaders = [("Authorization", f"Bearer {runwell.token}")]
                with admin_of(url) as admin:
                    link = one_time_link(admin, TokenPurpose.SIGN_IN)
                browser.open(runwell.url + urlsplit(link).path).close()
                click.echo(f"{kind}, {count:,} runs: median and 95th percentile, in ms")
                slowest = {}
                for name, path in every_list(count).items():
                    fetch = partial(_fetch, browser, runwell.url + path)
                    # The first few compile templates and queries, in each of the web processes.
                    spans = timeit.repeat(fetch, number=1, repeat=repeat + 4)[4:]
                    slowest[name] = quantiles(spans, n=20, method="inclusive")[-1] * 1000
                    click.echo(f"  {name:44} {median(spans) * 1000:5.0f} {slowest[name]:5.0f}")
        worst = max(slowest, key=slowest.__getitem__)
        over = sum(each > _TARGET_MS for each in slowest.values())
        click.echo(
            f"  {over} of {len(slowest)} are over {_TARGET_MS} ms. "
            f"The slowest, at {slowest[worst]:.0f} ms: {worst}"
        )


def _prepare(url: str, count: int, workflows: int) -> None:
    """Seeds the database, unless it was kept."""
    with admin_of(url) as admin:
        newest = db.session.scalar(select(func.max(Run.id)))
        if newest is None:
            write_past(admin, count, workflows, _HISTORY)
        elif newest < count:
            raise click.ClickException("The kept database is only half seeded. Delete it.")
        while index_titles():
            pass


def _fetch(browser: urllib.request.OpenerDirector, address: str) -> None:
    with browser.open(address) as response:
        assert response.url == address, f"{address} led to {response.url}"
        response.read()
