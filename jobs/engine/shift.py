"""One job's work: claim, execute, commit, round and round until no step is held or due.

Pure steps run on this thread. Those that do I/O run on a pool, and hold no database connection.
"""

import logging
import time
from collections import deque
from concurrent.futures import Executor
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Event

from flask import Flask, current_app

from jobs.engine import lease
from jobs.engine.commit import commit
from jobs.engine.execute import begin
from jobs.engine.inputs import load_inputs
from jobs.engine.lease import Claim
from jobs.engine.outage import note_outage
from jobs.engine.result import Result
from jobs.engine.turns import Turns
from jobs.engine.waiting.delivery import deliver_notices
from models.database import db, is_away, transaction
from models.settings import settings

log = logging.getLogger(__name__)

# While it only waits for slow steps a job cannot hear the bell, so it looks for work this often.
_GLANCE_SECONDS = 0.05
# A commit that follows the last look this closely would find nothing new.
_JUST_LOOKED_SECONDS = 0.005
# Pure steps run for this long at most before the results so far are committed.
_SLICE_SECONDS = 0.05
# A commit costs as much as twenty steps, so with this many calls out it waits for a few to return.
_MANY_CALLS, _GATHER_SECONDS = 16, 0.015
_AWAY_PAUSE_SECONDS = 0.5
# Heroku kills a process 30 s after SIGTERM. This leaves time to hand back what has not finished.
GRACE_SECONDS = 20


class Shift:
    def __init__(self, pool: Executor, turns: Turns, stopping: Event) -> None:
        self._app: Flask = current_app._get_current_object()  # type: ignore[attr-defined]
        self._pool = pool
        self._turns = turns
        self._stopping = stopping
        self._slots = settings().worker_threads
        # A held step is in one of these, or on the pool.
        self._held: set[Claim] = set()
        self._unloaded: list[Claim] = []
        self._unstarted: deque[Claim] = deque()
        self._arriving: SimpleQueue[Result] = SimpleQueue()
        self._uncommitted: list[Result] = []
        # A step that must run alone. Nothing is claimed from now until it has.
        self._suspect: Claim | None = None
        self._noticed = False
        self._looked_at = self._next_look = 0.0
        self._renewed_at = time.monotonic()
        self._deadline: float | None = None

    def work(self) -> None:
        while not self._is_out_of_time():
            try:
                self._renew_leases()
                committed = bool(self._uncommitted)
                look = self._is_time_to_look()
                self._commit(look)
                # Steps that it came for go first. What a notice makes due is claimed next round.
                only_claimed = self._unloaded and not committed
                self._noticed = not (only_claimed or self._stopping.is_set()) and deliver_notices()
                if look and not (self._held or self._noticed or committed):
                    return
                self._load_inputs()
            except Exception as error:
                if not (is_away(error) and self._held):
                    raise
                note_outage()
                # Results stay in hand, so a deadlock or an outage repeats the commit, not the node.
                cause = str(error).splitlines()[0]
                log.warning(
                    "%d steps are held, and their commit is repeated: %s", len(self._held), cause
                )
                time.sleep(_AWAY_PAUSE_SECONDS)
            finally:
                db.session.rollback()
            self._start_steps()
            self._collect_results()
        self._leave()

    def _is_time_to_look(self) -> bool:
        # Slots full of quick steps change hands only once a glance, since each change costs reads.
        rest = _GLANCE_SECONDS if len(self._uncommitted) == self._slots else _JUST_LOOKED_SECONDS
        now = time.monotonic()
        just_looked = self._uncommitted and now - self._looked_at < rest
        return self._noticed or (now >= self._next_look and not just_looked)

    def _commit(self, look: bool) -> None:
        finished = {result.claim for result in self._uncommitted}
        if self._suspect in finished:
            self._suspect = None
        closed = self._stopping.is_set() or self._suspect
        room = 0 if closed else self._slots - len(self._held) + len(finished)
        claims = commit(self._uncommitted, room, self._turns, look)
        if look:
            self._looked_at = time.monotonic()
        # While runs stream in, it lets them gather: a few large claims cost less than many small.
        newcomers = {claim.run.id for claim in claims} - {claim.run.id for claim in finished}
        if len(newcomers) > 1 and len(claims) < room:
            self._next_look = time.monotonic() + _GLANCE_SECONDS
        self._uncommitted = []
        self._held -= finished
        suspects = [claim for claim in claims if claim.runs_alone]
        accepted = [claim for claim in claims if not claim.runs_alone] + suspects[:1]
        self._held.update(accepted)
        self._unloaded += accepted
        if suspects:
            self._suspect = suspects[0]
            with transaction() as connection:
                lease.hand_back(connection, suspects[1:])

    def _load_inputs(self) -> None:
        load_inputs(self._unloaded)
        self._unstarted += self._unloaded
        self._unloaded = []

    def _start_steps(self) -> None:
        slice_ends = time.monotonic() + _SLICE_SECONDS
        while self._can_start() and time.monotonic() < slice_ends:
            claim = self._unstarted.popleft()
            if claim.node.type.effect.does_io:
                self._pool.submit(self._execute_on_pool, claim)
            else:
                self._uncommitted.append(begin(claim))

    def _can_start(self) -> bool:
        # After a stall its leases may have lapsed, and the next renewal says which are left.
        if not self._unstarted or time.monotonic() - self._renewed_at >= settings().lease_seconds:
            return False
        # The suspect is last in line, and goes once every other result has been committed.
        return self._unstarted[0] is not self._suspect or len(self._held) == 1

    def _execute_on_pool(self, claim: Claim) -> None:
        with self._app.app_context():  # for a node that looks something up before its call
            self._arriving.put(begin(claim))

    def _collect_results(self) -> None:
        with suppress(Empty):
            if not (self._uncommitted or self._noticed or self._can_start()):
                to_next_look = max(self._next_look - time.monotonic(), 0)
                patience = to_next_look or (_GLANCE_SECONDS if self._held else 0)
                self._uncommitted.append(self._arriving.get(timeout=patience))
                if len(self._held) >= _MANY_CALLS:
                    time.sleep(_GATHER_SECONDS)
            while True:
                self._uncommitted.append(self._arriving.get_nowait())

    def _renew_leases(self) -> None:
        began = time.monotonic()
        if began - self._renewed_at < settings().lease_seconds / 4:
            return
        with transaction() as connection:
            kept = lease.renew(connection, self._held)
        self._renewed_at = began
        # What was taken over before it started here is now another worker's to run.
        for line in (self._unloaded, self._unstarted):
            for claim in [claim for claim in line if claim.key not in kept]:
                line.remove(claim)
                self._held.remove(claim)
        if self._suspect not in self._held:
            self._suspect = None

    def _is_out_of_time(self) -> bool:
        if self._stopping.is_set() and self._deadline is None:
            self._deadline = time.monotonic() + GRACE_SECONDS
            if self._held:
                log.info("Finishing %d steps, for %d s at most.", len(self._held), GRACE_SECONDS)
        return self._deadline is not None and time.monotonic() > self._deadline

    def _leave(self) -> None:
        self._commit(look=False)
        never_started = {*self._unloaded, *self._unstarted}
        with transaction() as connection:
            lease.hand_back(connection, never_started)
            lease.abandon(connection, self._held - never_started)
