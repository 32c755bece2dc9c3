"""What answers share. An answer is a dataclass, written out with its numbers exact."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Self, overload

from flask import Response
from pydantic import WithJsonSchema

from jobs.flow.validation import Fault
from jobs.records import importing
from jobs.refusals import Refusal
from jobs.workflows.publishing import FaultyWorkflow
from jobs.workflows.record_types import Breakage, BreaksRules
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
class BrokenRule:
    workflow: str
    name: str
    faults: list[WorkflowFault]

    @classmethod
    def of(cls, breakage: Breakage) -> Self:
        faults = [WorkflowFault.of(fault) for fault in breakage.faults]
        return cls(breakage.workflow.slug, breakage.workflow.name, faults)


@dataclass
class CellProblem:
    """`row` counts as a spreadsheet does. `column` is a heading, or null for the whole row."""

    row: int
    column: str | None
    message: str

    @classmethod
    def of(cls, problem: importing.Problem) -> Self:
        return cls(problem.row, problem.column or None, problem.message)


@dataclass
class Problem:
    code: str
    message: str

    @staticmethod
    def of(refusal: Refusal) -> "Problem":
        said = refusal.code, refusal.message
        match refusal:
            case FaultyWorkflow(faults=faults):
                return WorkflowProblem(*said, [WorkflowFault.of(fault) for fault in faults])
            case BreaksRules(broken=broken):
                return RulesProblem(*said, [BrokenRule.of(breakage) for breakage in broken])
            case importing.ImportRefused(preview=preview):
                problems = [CellProblem.of(problem) for problem in preview.problems]
                return ImportProblem(*said, problems, preview.problem_count, preview.questions)
        return FieldProblem(*said, refusal.field) if refusal.field else Problem(*said)


@dataclass
class FieldProblem(Problem):
    field: str


@dataclass
class WorkflowProblem(Problem):
    faults: list[WorkflowFault]


@dataclass
class RulesProblem(Problem):
    rules: list[BrokenRule]


@dataclass
class ImportProblem(Problem):
    """`problems` holds the first hundred."""

    problems: list[CellProblem]
    problem_count: int
    questions: list[importing.Question]


@dataclass
class ErrorAnswer:
    error: Problem | FieldProblem | WorkflowProblem | RulesProblem | ImportProblem
