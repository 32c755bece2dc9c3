"""Makes one attempt at a claimed step. It touches no database, and never raises."""

import logging
import traceback
from dataclasses import replace
from typing import Any

from jobs.connectors.connections import decrypt
from jobs.connectors.redaction import redact
from jobs.engine import result
from jobs.engine.keys import digest, idempotency_key
from jobs.engine.lease import FAILS_AT_TAKEOVER, Claim
from jobs.engine.result import Result
from jobs.flow.backoff import quota_delay
from jobs.flow.declaration import Context, Credentials, EffectClass
from jobs.flow.expressions import Scope
from jobs.flow.failures import (
    PermanentError,
    QuotaError,
    RefusedError,
    StepError,
    TemporaryError,
    UnsentError,
)
from jobs.flow.outcomes import Done
from models import clock
from models.settings import settings
from models.step import StepReason, StepStatus

log = logging.getLogger(__name__)


def execute(claim: Claim) -> Result:
    attempt = _Attempt(claim)
    try:
        outcome = attempt.make()
    except Exception as error:
        outcome = attempt.recover(error)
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
        if claim.run.status.is_final:
            return result.given_up(claim, StepReason.RUN_CANCELLED)
        if claim.takeovers >= FAILS_AT_TAKEOVER:
            message = f"The worker died {claim.takeovers} times while it was running this step."
            raise PermanentError("worker_lost", message, hint="Check the workers' memory and logs.")
        if node.spec.disabled:
            return result.passed_over(claim, StepReason.DISABLED)
        context = Context(_scope(claim), "", node.spec.timeout)
        if claim.ending and node.type.resume:
            return result.succeeded(claim, node.type.resume(claim.ending, context))
        if (only_when := node.spec.only_when) and not only_when.holds(context.scope):
            left_out = context.say(en="Left out by its condition", fr="Écarté par sa condition")
            summary = context.explain(left_out, only_when)
            return result.passed_over(claim, StepReason.ONLY_WHEN, summary)
        return self._run_node(context)

    def _run_node(self, context: Context) -> Result:
        claim, node = self.claim, self.claim.node
        assert node.type.run
        rendered = node.settings.render(context.scope)
        self.input = rendered if node.type.effect.does_io else None
        node_settings = node.settings.validate(rendered)
        self._acts_once = node.type.effect is EffectClass.ONCE or node.type.acts_once(node_settings)
        if self._acts_once and claim.takeovers:
            raise _interrupted("The worker stopped while this step was running.")
        if node.connection_slug:
            context.connection = self._credentials = _credentials(claim)
            if held_back := _held_back_by_quota(claim):
                return held_back
        if node.type.effect.does_io:
            context.idempotency_key = self.key = idempotency_key(claim, rendered)
        outcome = node.type.run(node_settings, context)
        if isinstance(outcome, Done):
            return result.succeeded(claim, self._redacted(outcome))
        return Result(claim, StepStatus.RUNNING, request=outcome)

    def recover(self, raised: Exception) -> Result:
        claim = self.claim
        error = raised if isinstance(raised, StepError) else self._unexpected(raised)
        error.message, error.hint = self._redact([error.message, error.hint])
        if isinstance(error, RefusedError):
            return replace(result.failed(claim, error), refused_request=digest(self.input))
        if isinstance(error, PermanentError):
            return result.failed(claim, error)
        if isinstance(error, QuotaError):
            until = clock.now() + quota_delay(error.delay)
            return replace(result.postponed(claim, error, until), quota_until=until)
        if self._acts_once and not isinstance(error, UnsentError):
            return result.failed(claim, _interrupted(error.message))
        return result.retried(claim, error)

    def _unexpected(self, error: Exception) -> TemporaryError:
        trace = self._redact("".join(traceback.format_exception(error)))
        log.error("Run %s, step %s raised an unexpected error:\n%s", *self.claim.key, trace)
        return TemporaryError("internal_error", f"{type(error).__name__}: {error}")

    def _redacted(self, done: Done) -> Done:
        if self._credentials is None:
            return done
        effects = [
            replace(each, description=self._redact(each.description)) for each in done.effects
        ]
        return Done(done.port, self._redact(done.data), effects)

    def _redact(self, value: Any) -> Any:
        return redact(value, self._credentials) if self._credentials else value


def _scope(claim: Claim) -> Scope:
    run = claim.run
    values: dict[str, Any] = {"trigger": claim.trigger, "data": claim.data}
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


def _interrupted(cause: str) -> PermanentError:
    hint = "It may or may not have had its effect. Check the other side before you run it again."
    return PermanentError("interrupted", cause, hint=hint)
