"""A condition as a list of clauses, which a form can edit and a verdict can say in words."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum, StrEnum, auto
from functools import lru_cache
from typing import Any

from jinja2 import nodes

from jobs.flow.expressions import BadExpression, Expression, Scope, compile_expression
from jobs.flow.expressions.showing import preview
from jobs.flow.expressions.syntax import parse
from jobs.flow.failures import StepError

# As many as fit on a line or two.
_TOLD = 6
_HOLDER = re.compile(r"^(trigger\.)?((record|body|details|input)\.)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class Comparison(StrEnum):
    IS = "is"
    IS_NOT = "is_not"
    AT_LEAST = "at_least"
    ABOVE = "above"
    AT_MOST = "at_most"
    BELOW = "below"
    CONTAINS = "contains"
    LACKS = "lacks"
    PAST = "past"
    TODAY = "today"
    FUTURE = "future"
    EMPTY = "empty"
    FILLED = "filled"

    @property
    def takes_value(self) -> bool:
        return "{value}" in _WORDINGS[self].written


class Gap(Enum):
    """How the value at a path may be absent. The clause is written so that this is no error."""

    NEVER = auto()
    NULL = auto()  # an optional field
    MISSING = auto()  # the path itself, as behind a link that is empty


@dataclass(frozen=True, slots=True)
class Clause:
    path: str
    comparison: Comparison
    value: Any = None
    gap: Gap = Gap.NEVER


@dataclass(frozen=True, slots=True)
class Condition:
    clauses: tuple[Clause, ...]
    any_of: bool = False


@dataclass(frozen=True, slots=True)
class _Wording:
    written: str
    failed: str
    failed_date: str = ""
    refuses_null: bool = True


_WORDINGS = {
    Comparison.IS: _Wording("{path} == {value}", "is {found}, not {value}", refuses_null=False),
    Comparison.IS_NOT: _Wording("{path} != {value}", "is {found}", refuses_null=False),
    Comparison.AT_LEAST: _Wording("{path} >= {value}", "{found} is below {value}", "before"),
    Comparison.ABOVE: _Wording("{path} > {value}", "{found} is not above {value}", "not after"),
    Comparison.AT_MOST: _Wording("{path} <= {value}", "{found} is above {value}", "after"),
    Comparison.BELOW: _Wording("{path} < {value}", "{found} is not below {value}", "not before"),
    Comparison.CONTAINS: _Wording("{value} in {path}", "{found} does not contain {value}"),
    Comparison.LACKS: _Wording("{value} not in {path}", "{found} contains {value}"),
    Comparison.PAST: _Wording("{path} < today", "{found} is not before today"),
    Comparison.TODAY: _Wording("{path} == today", "{found} is not today", refuses_null=False),
    Comparison.FUTURE: _Wording("{path} > today", "{found} is not after today"),
    Comparison.EMPTY: _Wording("{path} is empty", "is {found}, not empty", refuses_null=False),
    Comparison.FILLED: _Wording("{path} is not empty", "is empty", refuses_null=False),
}


def write_condition(condition: Condition) -> str:
    written = [_tests_of(clause) for clause in condition.clauses]
    if condition.any_of and len(written) > 1:
        return " or ".join(
            f"({' and '.join(tests)})" if len(tests) > 1 else tests[0] for tests in written
        )
    return " and ".join(test for tests in written for test in tests)


@lru_cache(1024)
def read_condition(source: str) -> Condition | None:
    """None for anything richer than clauses that are all joined by `and`, or all by `or`."""
    try:
        compile_expression(source)  # which bounds its depth
        tree = parse(source.strip(), bare=True)
    except BadExpression:
        return None
    groups = [_clauses_in(each) for each in _operands(tree, nodes.Or)]
    if not all(groups) or (len(groups) > 1 and any(len(group) > 1 for group in groups)):
        return None
    return Condition(tuple(clause for group in groups for clause in group), len(groups) > 1)


def why_false(condition: Expression, scope: Scope) -> str:
    failed = []
    for clause, test, read in _checks_of(condition.source):
        with suppress(StepError):  # evaluating the whole had stopped before this clause
            if not test.holds(scope):
                failed.append(_failure(clause, read.evaluate(scope)))
        if len(failed) == _TOLD:
            break
    if not failed:
        return f"{condition.source} is false ({condition.explain(scope)})."
    return "; ".join(dict.fromkeys(failed)) + "."


def _tests_of(clause: Clause) -> list[str]:
    wording, value = _WORDINGS[clause.comparison], _literal(clause.value)
    safely = f"{clause.path} | default(none)" if clause.gap is Gap.MISSING else clause.path
    if wording.refuses_null and clause.gap is not Gap.NEVER:
        return [f"{safely} is not none", wording.written.format(path=clause.path, value=value)]
    return [wording.written.format(path=safely, value=value)]


def _literal(value: Any) -> str:
    return f"{value:f}" if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)


def _operands(tree: nodes.Node, joint: type[nodes.BinExpr]) -> list[nodes.Node]:
    if isinstance(tree, joint):
        return _operands(tree.left, joint) + _operands(tree.right, joint)
    return [tree]


def _clauses_in(tree: nodes.Node) -> list[Clause]:
    """Empty unless every test is a clause, or a guard against null for the one after it."""
    clauses, tests = [], iter(_operands(tree, nodes.And))
    for test in tests:
        match test:
            case nodes.Not(node=nodes.Test(name="none", node=subject)):
                (path, gap), clause = _subject(subject), _clause(next(tests, None))
                if not (clause and clause.path == path):
                    return []
                if not _WORDINGS[clause.comparison].refuses_null:
                    return []
                clause = replace(clause, gap=gap if gap is Gap.MISSING else Gap.NULL)
            case _:
                clause = _clause(test)
                if not clause or (
                    clause.gap is Gap.MISSING and _WORDINGS[clause.comparison].refuses_null
                ):
                    return []
        clauses.append(clause)
    return clauses


_BY_OPERATOR = {
    "eq": Comparison.IS,
    "ne": Comparison.IS_NOT,
    "gteq": Comparison.AT_LEAST,
    "gt": Comparison.ABOVE,
    "lteq": Comparison.AT_MOST,
    "lt": Comparison.BELOW,
}
_WITH_TODAY = {"lt": Comparison.PAST, "eq": Comparison.TODAY, "gt": Comparison.FUTURE}


def _clause(test: nodes.Node | None) -> Clause | None:
    subject: nodes.Node
    value: Any = None
    match test:
        case nodes.Test(name="empty", node=subject):
            comparison = Comparison.EMPTY
        case nodes.Not(node=nodes.Test(name="empty", node=subject)):
            comparison = Comparison.FILLED
        case nodes.Compare(expr=part, ops=[nodes.Operand(op="in" | "notin" as op, expr=subject)]):
            comparison, value = (
                Comparison.CONTAINS if op == "in" else Comparison.LACKS,
                _value(part),
            )
        case nodes.Compare(
            expr=subject, ops=[nodes.Operand(op=op, expr=nodes.Name(name="today"))]
        ) if op in _WITH_TODAY:
            comparison = _WITH_TODAY[op]
        case nodes.Compare(expr=subject, ops=[nodes.Operand(op=op, expr=other)]):
            comparison, value = _BY_OPERATOR[op], _value(other)
        case _:
            return None
    path, gap = _subject(subject)
    if not path or (comparison.takes_value and value is None):
        return None
    return Clause(path, comparison, value, gap)


def _subject(node: nodes.Node) -> tuple[str | None, Gap]:
    match node:
        case nodes.Filter(name="default", node=read, args=[nodes.Const(value=None)], kwargs=[]):
            return _path(read), Gap.MISSING
    return _path(node), Gap.NEVER


def _path(node: nodes.Node | None) -> str | None:
    match node:
        case nodes.Name(name=name):
            return name
        case nodes.Getattr(node=holder, attr=key) if start := _path(holder):
            return f"{start}.{key}"
    return None


def _value(node: nodes.Node) -> Any:
    match node:
        case nodes.Const(value=value):
            return value
        case nodes.Neg(node=nodes.Const(value=Decimal() as value)):
            return value.copy_negate()
        case nodes.Neg(node=nodes.Const(value=value)) if type(value) is int:
            return -value
    return None


@lru_cache(1024)
def _checks_of(source: str) -> list[tuple[Clause, Expression, Expression]]:
    """Each clause, with its test and the read of its value."""
    condition = read_condition(source)
    with suppress(BadExpression):  # written out in full, a clause may be past a limit of size
        return [
            (
                clause,
                compile_expression(write_condition(Condition((clause,)))),
                compile_expression(f"{clause.path} | default(none)"),
            )
            for clause in (condition.clauses if condition else ())
        ]
    return []


def _failure(clause: Clause, found: Any) -> str:
    name, wording = _HOLDER.sub("", clause.path), _WORDINGS[clause.comparison]
    if found is None and wording.refuses_null:
        return f"{name} is empty"
    words = wording.failed
    if wording.failed_date and _is_date(found):
        words = f"{{found}} is {wording.failed_date} {{value}}"
    return f"{name} {words.format(found=_said(found), value=_said(clause.value))}"


def _is_date(value: Any) -> bool:
    return isinstance(value, str) and bool(_DATE.match(value))


def _said(value: Any) -> str:
    shown = preview(value)
    if type(value) in (int, Decimal) and not shown.endswith("…"):
        return f"{value:,}"
    return "empty" if value is None else shown.strip('"') if _is_date(value) else shown
