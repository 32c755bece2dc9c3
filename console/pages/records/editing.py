"""Creating a record, and editing one without overwriting anybody."""

from typing import Any

from flask import Blueprint, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue
from wtforms.form import BaseForm

from console.pages.access import current_member
from console.pages.forms import marking, render_forms, submitted
from console.pages.records.record_form import (
    defaults_of,
    in_controls,
    record_form,
    typed_into,
    untouched,
)
from console.pages.records.values import Values, address_of
from jobs.accounts.permissions import require
from jobs.records.editing import create_record, update_record
from jobs.records.kinds import get_kind, kind_of
from jobs.records.lists import changes_since, get_record
from jobs.refusals import Conflict
from models.record import Record
from models.role import Permission

page = Blueprint("record_editing", __name__, url_prefix="/records/<type_slug>")


@page.route("/new", methods=["GET", "POST"])
def new(type_slug: str) -> ResponseReturnValue:
    member = current_member()
    kind = get_kind(member, type_slug)
    require(member, Permission.EDIT_RECORDS)
    form = record_form(kind, defaults_of(kind) | {"project": request.args.get("project")})
    if submitted(form):
        with marking(form):
            typed = typed_into(kind, form)
            project = typed.pop("project", None)
            record_id = create_record(member, type_slug, typed, project)
            flash(f"{kind.definition.name} created.")
            return redirect(url_for("pages.record.show", type_slug=type_slug, record_id=record_id))
    return render_forms("records/form.html", kind=kind, form=form, record=None)


@page.route("/<row:record_id>/edit", methods=["GET", "POST"])
def edit(type_slug: str, record_id: int) -> ResponseReturnValue:
    member = current_member()
    record = get_record(member, type_slug, record_id)
    require(member, Permission.EDIT_RECORDS)
    kind = kind_of(record)
    revision = max(0, min(request.form.get("revision", record.revision, int), record.revision))
    seen = _as_it_was(record, revision)
    form = record_form(kind, seen)
    if submitted(form):
        with marking(form):
            before = untouched(kind, seen)
            mine = {name: v for name, v in typed_into(kind, form).items() if v != before[name]}
            fields = {name: value for name, value in mine.items() if name != "project"}
            project = mine.get("project", ...)
            try:
                update_record(member, type_slug, record_id, fields, project, revision=revision)
            except Conflict:
                revision = _catch_up(form, record, revision, mine)
            else:
                flash("Saved.")
                return redirect(address_of(record))
    return render_forms("records/form.html", kind=kind, form=form, record=record, revision=revision)


def _as_it_was(record: Record, revision: int) -> dict[str, Any]:
    stored = record.fields | {"project": record.project}
    for change in reversed(changes_since(record, revision)):
        stored |= {name: both["old"] for name, both in change.changes.items()}
    return stored


def _catch_up(form: BaseForm, record: Record, revision: int, mine: dict[str, Any]) -> int:
    """Takes in others' changes, and marks each that clashes. Gives the revision now shown."""
    kind, stored = kind_of(record), _as_it_was(record, record.revision)
    values, theirs = Values(kind, [stored]), untouched(kind, stored)
    authors = {name: c.actor for c in changes_since(record, revision) for name in c.changes}
    for name, held in in_controls(kind, stored).items():
        if name in form and name not in mine:
            form[name].data, form[name].raw_data = held, None
        elif name in form and name in authors and mine[name] != theirs[name]:
            text = values.show(name, stored.get(name)).text
            deed = f"changed this to “{text}”" if text else "emptied this"
            form[name].errors = [f"{authors[name].display_name} {deed} while you were editing."]
    form.form_errors.append(
        "Nothing was saved, because someone else changed the same fields. What you typed is still "
        "here. Save again to replace the values that are marked; their other changes stay."
    )
    return record.revision
