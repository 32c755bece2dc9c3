"""What answers share. An answer is a dataclass, written out with its numbers exact."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Self, overload

from flask import Response
from pydantic import WithJsonSchema

from jobs.flow.validation import Fault
from jobs.refusals import Refusal
from jobs.workflows.publishing import FaultyWorkflow
from models.values import dumps

Time = Annotated[str, WithJsonSchema({"type": "string", "format": "date-time"})]


def json_response(answer: Any, status: int = 200) -> Response:
    return Response(dumps(answer), status, content_type="application/json")


@overload
def time_of(moment: datetime) -> Time: ...
@overload
def time_of(moment: datetime | None) -> Time | None: ...
def time_of(moment: datetime | None) -> Time | None:
    return moment.isoformat(timespec="microseconds") if moment else None


@dataclass
class WorkflowFault:
    node: str | None
    setting: str | None
    line: int | None
    code: str
    message: str

    @classmethod
    def of(cls, fault: Fault) -> Self:
        return cls(fault.node, fault.setting, fault.line, fault.code, fault.message)


@dataclass
class Problem:
    code: str
    message: str

    @staticmethod
    def of(refusal: Refusal) -> "Problem":
        if isinstance(refusal, FaultyWorkflow):
            faults = [WorkflowFault.of(fault) for fault in refusal.faults]
            return WorkflowProblem(refusal.code, refusal.message, faults)
        return Problem(refusal.code, refusal.message)


@dataclass
class WorkflowProblem(Problem):
    faults: list[WorkflowFault]


@dataclass
class ErrorAnswer:
    error: Problem | WorkflowProblem
