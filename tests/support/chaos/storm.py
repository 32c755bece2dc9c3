"""Mixed work under a seeded series of faults, on a fresh installation, and then the judgement.

The seed fixes the inputs and the faults. Where each lands in the work is up to the scheduler.
"""

import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from random import Random

from tests.support.chaos import work
from tests.support.chaos.evidence import gather, outstanding
from tests.support.chaos.faults import FAULTS, fill, kill_one
from tests.support.chaos.judge import judge, tally
from tests.support.chaos.machine import family
from tests.support.chaos.receivers import Receivers
from tests.support.chaos.senders import KINDS, Senders
from tests.support.chaos.site import LEASE_SECONDS, installed
from tests.support.dovecot import Dovecot
from tests.support.remote import Remote
from tests.support.servers import eventually
from tests.support.smtp_server import SmtpServer

# When a blow falls: as requests arrive, at any time, with a call unanswered, or at a stage of SMTP.
_MOMENTS = ("request", "request", "any", "call", "call", "call", "DATA", "DOT")
_WEIGHTS = {"worker": 4, "other worker": 1, "web": 2, "scheduler": 1, "redis": 2, "postgresql": 2}
# Work counts as stuck once nothing at all has moved for this long.
_STUCK_SECONDS = 90
_RECOVERY_SECONDS = 2


@dataclass(frozen=True)
class Blow:
    """Faults that strike together, by target."""

    faults: dict
    moment: str = "any"
    seconds: float = 0
    kinds: tuple = KINDS  # of the inputs that are sent around it


@dataclass
class Report:
    faults: Counter
    counts: dict
    violations: dict  # by the rule that they break
    logs: str = field(repr=False)


def plan(seed, database, count):
    chance, blows = Random(seed), []
    targets = [each for each in _WEIGHTS if each != "postgresql" or each == database]
    while count > 0:
        chosen = chance.choices(targets, [_WEIGHTS[each] for each in targets], k=min(count, 3))
        faults = {target: chance.choice(FAULTS[target]) for target in chosen}
        outlasts_leases = chance.random() < 0.4
        seconds = chance.uniform(0, 0.5) + outlasts_leases * LEASE_SECONDS * 1.5
        blows.append(Blow(faults, chance.choice(_MOMENTS), seconds))
        count -= len(faults)
    return blows


def weather(blows, database, seed=0, without=(), disk=None, stuck_seconds=_STUCK_SECONDS):
    with (
        Remote() as remote,
        SmtpServer() as smtp,
        Dovecot() as imap,
        installed(database, without, disk) as site,
    ):
        receivers = Receivers(remote, smtp)
        with Senders(site.api, work.set_up(site.api, receivers, imap), imap) as senders:
            storm = _Storm(site, senders, receivers, Random(seed))
            for blow in blows:
                storm.strike(blow)
            storm.wait_for_calm(stuck_seconds)
        died = [name for name, machine in site.machines.items() if not machine.is_alive()]
        for machine in site.machines.values():
            machine.kill()
        evidence = gather(site, senders, receivers, died)
        logs = "".join(f"== {name}\n{m.log.read_text()}" for name, m in site.machines.items())
        return Report(storm.dealt, {**storm.hits, **tally(evidence)}, judge(evidence), logs)


class _Storm:
    def __init__(self, site, senders, receivers, chance):
        self._site, self._senders, self._receivers, self._chance = site, senders, receivers, chance
        self._sent = Counter()
        self.dealt = Counter()
        self.hits = Counter()

    def strike(self, blow):
        self._let_it_recover()
        with self._at(blow) as caller, ExitStack() as lasting:
            workers = self._chance.sample(["worker 1", "worker 2"], 2)
            busy = self._site.machine_of(caller)
            workers.sort(key=lambda name: name != busy)
            names = dict(zip(("worker", "other worker"), workers, strict=True))
            for target, fault in blow.faults.items():
                name = names.get(target, target)
                pid = caller if name == busy else fault is kill_one and self._some_process(name)
                lasting.enter_context(fault(self._site, name, pid))
                self.dealt[f"{target.split()[-1]}: {fault.__name__}"] += 1
            if fill in blow.faults.values():
                self._send_until_refused(blow.kinds)
            self._send(self._chance.choices(blow.kinds, k=2))
            time.sleep(blow.seconds)

    def wait_for_calm(self, stuck_seconds):
        """Nothing is restarted here: what was mended must go on by itself."""
        self._senders.pause("clock")
        last, moved_at = None, time.monotonic()
        while any(left := outstanding(self._site, self._senders)):
            if left != last:
                last, moved_at = left, time.monotonic()
            if time.monotonic() - moved_at > stuck_seconds:
                return
            time.sleep(0.25)

    def _let_it_recover(self):
        """A fault proves little on an installation that has not begun to work again."""
        deadline = time.monotonic() + _RECOVERY_SECONDS
        while self._senders.unanswered() and time.monotonic() < deadline:
            time.sleep(0.05)

    @contextmanager
    def _at(self, blow):
        """Sends each kind of input. Gives the process whose call is being held, if one is."""
        kinds = self._chance.sample(blow.kinds, len(blow.kinds))
        delay = self._chance.uniform(0, 1 if blow.moment == "any" else 0.1)
        self._send(kinds)
        if blow.moment == "call":
            with self._receivers.holding_a_call() as caller:
                self.hits["blows that fell on an unanswered call"] += bool(caller)
                yield caller
        elif blow.moment in ("DATA", "DOT"):
            with self._receivers.holding_mail(blow.moment) as is_held:
                self.hits["blows that fell on an email on its way"] += is_held
                yield None
        else:
            time.sleep(delay)
            yield None

    def _send(self, kinds):
        for kind in kinds:
            self._sent[kind] += 1
            self._senders.send([f"{kind}-{self._sent[kind]}"])

    def _send_until_refused(self, kinds):
        """A database has some room in its files, even on a full disk."""
        refused, deadline = self._senders.statuses[503], time.monotonic() + _STUCK_SECONDS
        while self._senders.statuses[503] == refused:
            assert time.monotonic() < deadline, "The full disk was never noticed"
            if not self._senders.unanswered():
                self._send(kinds)
            time.sleep(0.05)

    def _some_process(self, name):
        children = eventually(lambda: family(self._site.machines[name].pid)[1:], _STUCK_SECONDS)
        return children[int(self._chance.random() * len(children))]
