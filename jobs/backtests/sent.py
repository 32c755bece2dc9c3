"""What a real step sent and what the draft's would send, in one form, so that they compare."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from jobs.backtests import reuse
from jobs.backtests.recorded import RealStep, Recorded
from jobs.engine.lease import Claim
from jobs.engine.result import Result
from jobs.flow.failures import StepError
from jobs.flow.graph import Node
from jobs.mail.previews import sent_by_step

Sent = dict[str, Any] | None  # None when nothing is sent


def sent_by_each(
    claim: Claim, outcome: Result, real: RealStep | None, recorded: Recorded | None
) -> tuple[Sent, Sent]:
    """Whole messages for mail, and otherwise the settings with their templates filled in."""
    would_act = _can_act(claim.node, outcome) and (
        claim.node.type.resume or any(effect.simulated for effect in outcome.effects)
    )
    letter = next((dict(e.detail or {}) for e in outcome.effects if e.kind == "email"), None)
    if not (real and recorded and acted(real)):
        return None, letter or (_rendered(claim) if would_act else None)
    if (letter or not would_act) and (copy := _email_sent_by(real)):
        return copy, letter
    asked = real.row.input or _rendered(reuse.as_it_was_claimed(claim, real, recorded))
    return asked, _rendered(claim) if would_act else None


def acted(real: RealStep) -> bool:
    """Whether it sent something, or made the run wait. A read does neither."""
    node, row = real.node, real.row
    if not _can_act(node, row):
        return False
    return node.type.resume is not None or (bool(row.effects) and not _only_reads(node, row.input))


def _can_act(node: Node, step: Any) -> bool:
    return not (step.reason or step.error or node.type.body_port)


def only_reads(claim: Claim) -> bool:
    return _only_reads(claim.node, _rendered(claim))


def _only_reads(node: Node, rendered: Mapping[str, Any] | None) -> bool:
    with suppress(StepError):
        return rendered is not None and node.type.only_reads(node.settings.validate(rendered))
    return False


def _rendered(claim: Claim) -> dict[str, Any]:
    with suppress(StepError):
        return reuse.rendered_settings(claim)
    return dict(claim.node.spec.settings)


def _email_sent_by(real: RealStep) -> Sent:
    if real.node.type.name == "email.forward" and "email" in real.node.spec.settings:
        return None  # it quotes mail that the report's reader may have no right to
    return sent_by_step(real.row.run_id, real.row.node)
