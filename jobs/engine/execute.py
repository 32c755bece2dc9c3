"""Makes one attempt at a claimed step."""

import logging
import traceback
from dataclasses import replace
from typing import Any

from jobs.connectors.connections import decrypt
from jobs.connectors.redaction import redact
from jobs.engine import result, simulation
from jobs.engine.keys import digest, idempotency_key
from jobs.engine.lease import FAILS_AT_TAKEOVER, Claim
from jobs.engine.logs import about, log_failure
from jobs.engine.result import Result
from jobs.flow.backoff import quota_delay
from jobs.flow.declaration import Context, Credentials, EffectClass
from jobs.flow.expressions import Scope
from jobs.flow.failures import (
    INTERRUPTED,
    FatalError,
    NotYet,
    Outage,
    PermanentError,
    QuotaError,
    RefusedError,
    StepError,
    TemporaryError,
    UnsentError,
    Unsupported,
)
from jobs.flow.outcomes import Done
from jobs.refusals import Refusal
from models import clock
from models.database import is_away
from models.settings import settings
from models.step import StepReason, StepStatus

log = logging.getLogger(__name__)


def begin(claim: Claim) -> Result:
    """What a worker does with a step that it has claimed."""
    if claim.node.type.effect is EffectClass.LOCAL:
        return Result(claim, StepStatus.RUNNING, is_local=True)
    return execute(claim)


def execute(claim: Claim) -> Result:
    """Raises only when the database goes away under a local node."""
    attempt = _Attempt(claim)
    try:
        outcome = attempt.make()
    except Exception as error:
        if is_away(error) and claim.node.type.effect is EffectClass.LOCAL:
            raise
        outcome = attempt.recover(error)
        if claim.run.trial is None:
            log_failure(outcome)
    outcome.input, outcome.idempotency_key = attempt.input, attempt.key
    return outcome


class _Attempt:
    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.input: dict[str, Any] | None = None
        self.key: str | None = None
        self._credentials: Credentials | None = None
        self._acts_once = False

    def make(self) -> Result:
        claim, node = self.claim, self.claim.node
        if claim.takeovers >= FAILS_AT_TAKEOVER:
            message = f"The worker died {claim.takeovers} times while it was running this step."
            raise PermanentError("worker_lost", message, hint="Check the workers' memory and logs.")
        if node.unsupported:
            raise Unsupported(node.unsupported, waited=clock.now() - claim.started_at)
        if node.spec.disabled:
            return result.passed_over(claim, StepReason.DISABLED)
        context = Context(
            scope_of(claim),
            "",
            node.spec.timeout,
            template=claim.template,
            acting=claim.actor,
            node=node.name,
            written=node.spec.settings,
            run_id=claim.run.id,
            simulated=claim.run.trial is not None,
            mailboxes_read=claim.mailboxes_read,
        )
        if claim.ending and node.type.resume:
            return result.succeeded(claim, node.type.resume(claim.ending, context))
        if claim.run.record_id and claim.needs.record and claim.record is None:
            raise FatalError("record_gone", "The entity no longer exists")
        if (only_when := node.spec.only_when) and not only_when.holds(context.scope):
            left_out = context.say(en="Left out by its condition", fr="Écarté par sa condition")
            summary = context.explain(left_out, only_when)
            return result.passed_over(claim, StepReason.ONLY_WHEN, summary)
        if claim.run.test and node.spec.pinned:
            frozen = result.succeeded(claim, simulation.frozen(node))
            return replace(frozen, reason=StepReason.FROZEN)
        return self._run_node(context)

    def _run_node(self, context: Context) -> Result:
        claim, node = self.claim, self.claim.node
        assert node.type.run
        if node.type.permission:
            context.actor.require(node.type.permission)
        rendered = node.settings.render(context.scope)
        self.input = rendered if node.type.effect.acts_outside else None
        node_settings = node.settings.validate(rendered)
        self._acts_once = not context.simulated and (
            node.type.effect is EffectClass.ONCE or node.type.acts_once(node_settings)
        )
        if self._acts_once and claim.takeovers:
            raise _interrupted(node.type.interrupted)
        if claim.run.status.is_final:  # cancelled while a worker that has since died held this step
            return result.given_up(claim, StepReason.RUN_CANCELLED)
        if node.connection_slug:
            context.connection = self._credentials = _credentials(claim)
            if not context.simulated and (held_back := _held_back_by_quota(claim)):
                return held_back
        if node.type.effect.does_io:
            context.idempotency_key = self.key = idempotency_key(claim, rendered)
        if context.simulated:
            outcome = simulation.simulate(claim, node_settings, rendered, context)
        else:
            outcome = node.type.run(node_settings, context)
        if isinstance(outcome, Done):
            return result.succeeded(claim, self._redacted(outcome))
        return Result(claim, StepStatus.RUNNING, request=outcome)

    def recover(self, raised: Exception) -> Result:
        claim = self.claim
        if isinstance(raised, Refusal):
            raised = PermanentError(raised.code, raised.message)
        elif is_away(raised) and not self._acts_once:  # which may have acted by now
            raised = Outage()
        error = raised if isinstance(raised, StepError) else self._unexpected(raised)
        error.message, error.hint = self._redact([error.message, error.hint])
        if isinstance(error, RefusedError):
            return replace(result.failed(claim, error), refused_request=digest(self.input))
        if isinstance(error, PermanentError):
            return result.failed(claim, error)
        if isinstance(error, QuotaError):
            alone = isinstance(error, NotYet)
            if claim.run.trial is not None and not alone:  # it must not postpone live steps
                return result.failed(claim, error)
            until = clock.now() + quota_delay(error.delay)
            shared = None if alone else until
            return replace(result.postponed(claim, error, until), quota_until=shared)
        if self._acts_once and not isinstance(error, UnsentError):
            return result.failed(claim, _interrupted(error.message))
        return result.retried(claim, error)

    def _unexpected(self, error: Exception) -> TemporaryError:
        trace = self._redact("".join(traceback.format_exception(error)))
        log.error(
            "Run %s, step %s raised an unexpected error:\n%s",
            *self.claim.key,
            trace,
            extra=about(self.claim),
        )
        return TemporaryError("internal_error", f"{type(error).__name__}: {error}")

    def _redacted(self, done: Done) -> Done:
        if self._credentials is None:
            return done
        effects = [
            replace(e, description=self._redact(e.description), detail=self._redact(e.detail))
            for e in done.effects
        ]
        return replace(done, data=self._redact(done.data), effects=effects)

    def _redact(self, value: Any) -> Any:
        return redact(value, self._credentials) if self._credentials else value


def scope_of(claim: Claim) -> Scope:
    run = claim.run
    values: dict[str, Any] = {"trigger": claim.trigger, "data": claim.data}
    if claim.record:
        values["record"] = claim.record
    if actions := claim.program.graph.actions:
        values["actions"] = [claim.data.get(name, {}) for name in actions]
    if run.position is not None:
        values |= {"item": claim.item, "index": run.position}
    if claim.needs.run:
        values["run"] = {
            "id": run.id,
            "workflow": claim.program.slug,
            "version": claim.program.number,
            "test": run.test,
            "created_at": run.created_at.isoformat(),
            "url": f"{settings().public_url}/runs/{run.id}",
        }
    # The clock stands still at the step's first start, so every attempt renders the same request.
    return Scope(values, claim.started_at, run.language, run.timezone)


def _credentials(claim: Claim) -> Credentials:
    stored, node = claim.connection, claim.node
    if stored is None or stored.type not in node.type.connection_types:
        kinds = " or ".join(node.type.connection_types)
        message = f"There is no longer a {kinds} connection '{node.connection_slug}'."
        raise PermanentError("missing_connection", message, hint="Add it under Connections.")
    return decrypt(stored)


def _held_back_by_quota(claim: Claim) -> Result | None:
    until = claim.connection and claim.connection.postponed_until
    if not until or until <= clock.now():
        return None
    error = QuotaError(f"The connection '{claim.node.connection_slug}' has reached its quota.")
    return result.postponed(claim, error, until)


def _interrupted(cause: str) -> FatalError:
    hint = "It may or may not have had its effect. Check the other side before you run it again."
    return FatalError(INTERRUPTED, cause, hint=hint)
