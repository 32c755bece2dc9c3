"""Applies a posted form, and the button that was pressed, to the source that it was drawn from."""

from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from console.pages.rules.actions import action_types, names_of, new_action, rearranged
from console.pages.rules.builder import builder_for
from console.pages.rules.controls import Posted
from console.pages.rules.sheet import SETTINGS_OF_WHEN, rule_in, sheet_of
from console.pages.rules.vocabulary import Vocabulary
from jobs.flow.conditions import Condition, write_condition
from jobs.flow.expressions import as_text
from jobs.flow.source import write_source
from jobs.flow.source.comments import with_comments_of


@dataclass(frozen=True, slots=True)
class Edit:
    source: str
    focus: str | None = None  # the id of what the button made, or moved


def edit(source: str, posted: Posted, known: Vocabulary) -> Edit:
    before = rule_in(source)
    if before is None:
        return Edit(source)
    document, sheet = deepcopy(before), sheet_of(before, known)
    rule = document["rule"]
    for control in sheet.controls:
        control.write(posted, document)
    if sheet.builder and (typed := sheet.builder.as_posted(posted)) != sheet.builder.condition:
        _set_condition(rule, typed)
    _drop_what_no_longer_applies(before["rule"], rule)
    focus = _press(posted, rule, known)
    if "actions" in rule and list(rule) != list(before["rule"]):  # they read best at the end
        rule |= {key: rule.pop(key) for key in ("actions", "emits") if key in rule}
    if document == before:
        return Edit(source, focus)
    document["rule"] = document.pop("rule")
    return Edit(with_comments_of(source, write_source(document)), focus)


def _drop_what_no_longer_applies(before: dict[str, Any], rule: dict[str, Any]) -> None:
    for old, new in zip(before.get("form") or (), rule.get("form") or (), strict=True):
        if old.get("type") == "choice" != new.get("type"):
            new.pop("options", None)
    if before.get("when") != rule.get("when"):
        for key in SETTINGS_OF_WHEN.get(as_text(before.get("when")), ()):
            rule.pop(key, None)


def _press(posted: Posted, rule: dict[str, Any], known: Vocabulary) -> str | None:
    """A button's value is a verb, a noun and perhaps a position, such as "raise action 2"."""
    verb, noun, place, *_ = [*posted.get("do", "").split(), "", "", ""]
    number = int(place) if place.isdecimal() and len(place) < 5 else -1
    if noun == "action":
        return _change_actions(rule, verb, number, posted.get("new_action"))
    if noun == "clause":
        return _change_clauses(rule, verb, number, known)
    if noun == "question":
        return _change_questions(rule, verb, number)
    return place if noun == "row" else None  # a map always ends in a blank row


def _change_actions(rule: dict[str, Any], verb: str, number: int, chosen: str | None) -> str:
    actions = rule.get("actions") or []
    order = list(range(len(actions)))
    if verb == "add" and (kind := next((k for k in action_types() if k.name == chosen), None)):
        rule["actions"] = [*actions, new_action(kind, actions)]
        return f"action-{rule['actions'][-1]['id']}"
    if number not in order:
        return "new-action"
    order.remove(number)
    if step := {"raise": -1, "lower": 1}.get(verb):
        order.insert(max(number + step, 0), number)
    elif verb != "remove":
        return "new-action"
    rule["actions"] = rearranged(actions, order)
    return f"action-{names_of(actions)[number]}" if step else "new-action"


def _change_clauses(rule: dict[str, Any], verb: str, number: int, known: Vocabulary) -> str | None:
    builder = builder_for(rule, known.definitions)
    if not (builder and builder.subjects):
        return None
    clauses = [each for at, each in enumerate(builder.condition.clauses) if at != number]
    if verb == "add":
        clauses.append(builder.new_clause(next(iter(builder.subjects))))
    _set_condition(rule, replace(builder.condition, clauses=tuple(clauses)))
    return f"clause.{len(clauses) - 1}.path" if verb == "add" else "add-clause"


def _change_questions(rule: dict[str, Any], verb: str, number: int) -> str:
    questions = rule["form"] = [q for at, q in enumerate(rule.get("form") or ()) if at != number]
    if verb != "add":
        return "add-question"
    taken = [each.get("name") for each in questions]
    questions.append({"name": next(n for k in count(1) if (n := f"answer_{k}") not in taken)})
    return f"rule.form.{len(questions) - 1}.label"


def _set_condition(rule: dict[str, Any], condition: Condition) -> None:
    if condition.clauses:
        rule["condition"] = write_condition(condition)
    else:
        rule.pop("condition", None)
