"""The long form of the chaos suite: see docs/guarantees.md."""

import logging
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click

from tests.support.chaos.safeguards import SAFEGUARDS
from tests.support.chaos.storm import plan, weather

# Each storm ends with a calm, in which a process that hangs is noticed before it is next killed.
_FAULTS_IN_A_STORM = 50
_SQLITE_EVERY = 5
_EXAMPLES = 3


@click.command()
@click.option("--faults", default=1000, show_default=True)
@click.option("--seed", default=1, show_default=True, help="The first storm's. The rest follow.")
@click.option("--at-once", default=2, show_default=True, help="Storms that run side by side.")
@click.option("--without", type=click.Choice(list(SAFEGUARDS)), multiple=True, help="A safeguard.")
@click.option("--logs", type=click.Path(file_okay=False, path_type=Path), help="Keep them here.")
def chaos(faults: int, seed: int, at_once: int, without: list[str], logs: Path | None) -> None:
    """Mixed work while processes, Redis and PostgreSQL fail. Every fifth seed is on SQLite."""

    def storm(seed: int, count: int) -> Any:
        database = "postgresql" if seed % _SQLITE_EVERY else "sqlite"
        began = time.monotonic()
        report = weather(plan(seed, database, count), database, seed, without)
        verdict = "VIOLATIONS" if report.violations else "no violation"
        click.echo(f"Seed {seed}, {database}, {time.monotonic() - began:.0f} s: {verdict}")
        for rule, found in report.violations.items():
            click.echo("\n    ".join([f"  {rule}: {len(found)}", *found[:_EXAMPLES]]))
        if logs:
            logs.mkdir(exist_ok=True)
            (logs / f"{seed}.log").write_text(report.logs)
        return report

    logging.getLogger("mail.log").setLevel(logging.ERROR)  # aiosmtpd warns at each sign-in
    sizes = [min(left, _FAULTS_IN_A_STORM) for left in range(faults, 0, -_FAULTS_IN_A_STORM)]
    with ThreadPoolExecutor(at_once) as threads:
        reports = list(threads.map(storm, range(seed, seed + len(sizes)), sizes))
    dealt: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for report in reports:
        dealt.update(report.faults)
        counts.update(report.counts)
    for name, count in (*sorted(dealt.items()), *counts.items()):
        click.echo(f"{count:>8,}  {name}")
    violations = sum(len(found) for report in reports for found in report.violations.values())
    click.echo(f"{dealt.total():,} faults, {violations:,} violations")
    raise SystemExit(bool(violations))
