"""What the log says about steps. It gives an error's code, as its message may quote users' data."""

import logging

from jobs.engine.lease import Claim
from jobs.engine.result import Result
from models.step import StepStatus

log = logging.getLogger(__name__)


def about(claim: Claim) -> dict[str, object]:
    """For a log call's `extra`. LOG_FORMAT=json writes each as a field."""
    return {
        "run": claim.run.id,
        "step": claim.node.name,
        "attempt": claim.attempt,
        "workflow": claim.program.slug,
    }


def log_failure(result: Result) -> None:
    if result.error and not result.claim.run.test:
        final, code = result.status is StepStatus.FAILED, result.error["code"]
        log.log(
            logging.WARNING if final else logging.INFO,
            "Run %s, step %s %s: %s",
            *(*result.claim.key, "failed" if final else "will be tried again", code),
            extra=about(result.claim) | {"code": code},
        )
