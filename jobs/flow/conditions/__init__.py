"""A condition as a list of clauses, which a form can edit and a verdict can say in words."""

from jobs.flow.conditions.clauses import Clause, Comparison, Condition, Gap, write_condition
from jobs.flow.conditions.reading import read_condition
from jobs.flow.conditions.reasons import why_false

__all__ = [
    "Clause",
    "Comparison",
    "Condition",
    "Gap",
    "read_condition",
    "why_false",
    "write_condition",
]
