"""The Run button's page: the manual trigger's form, or a box for JSON if it has none."""

from typing import Any

from flask import Blueprint, redirect, url_for
from flask.typing import ResponseReturnValue
from wtforms import BooleanField, EmailField, SelectChoice, SelectField, StringField, TextAreaField
from wtforms.form import BaseForm

from console.pages.access import current_member
from console.pages.forms import form_of, marking, render_forms, submitted
from jobs.accounts.permissions import require
from jobs.flow.expressions import as_text
from jobs.flow.forms import FieldType, FormField
from jobs.flow.reading import read_json
from jobs.refusals import Conflict
from jobs.triggers.manual import manual_trigger, start_manually
from jobs.workflows.library import get_workflow
from models.role import Permission

page = Blueprint("start_run", __name__)

# Numbers stay text all the way to the trigger, which keeps their digits exact.
_CONTROLS: dict[FieldType, tuple[Any, dict[str, str]]] = {
    FieldType.TEXT: (StringField, {}),
    FieldType.LONG_TEXT: (TextAreaField, {"rows": "4"}),
    FieldType.NUMBER: (StringField, {"inputmode": "decimal"}),
    FieldType.MONEY: (StringField, {"inputmode": "decimal"}),
    FieldType.DATE: (StringField, {"type": "date"}),
    FieldType.BOOLEAN: (BooleanField, {}),
    FieldType.EMAIL: (EmailField, {}),
    FieldType.CHOICE: (SelectField, {}),
}
_JSON_BOX = TextAreaField(
    "Input, as JSON",
    default="{}",
    description="The workflow reads this as trigger.input.",
    render_kw={"rows": 10, "class": "mono", "spellcheck": "false"},
)


@page.route("/workflows/<slug>/run", methods=["GET", "POST"])
def start(slug: str) -> ResponseReturnValue:
    member = current_member()
    workflow = get_workflow(member, slug)
    require(member, Permission.START_RUNS)
    trigger = manual_trigger(workflow)
    if trigger is None:
        raise Conflict("no_manual_trigger", "This workflow has no published manual trigger.")
    asked = trigger.node.settings.fixed.form
    form = form_of({field.name: _control(field) for field in asked} or {"json": _JSON_BOX})
    if submitted(form):
        with marking(form):
            (run_id,) = start_manually(member, workflow, [form.data if asked else _json(form)])
            return redirect(url_for("pages.runs.show", run_id=run_id))
    return render_forms("workflows/start.html", workflow=workflow, form=form, trigger=trigger.node)


def _control(field: FormField) -> Any:
    control, attributes = _CONTROLS[field.type]
    default = "" if field.default is None else as_text(field.default)
    options: dict[str, Any] = {
        "description": field.description or "",
        "default": default,
        "render_kw": {**attributes, "required": field.required},
    }
    if control is BooleanField:  # an empty box is an answer too
        options |= {"default": default.lower() in ("true", "yes", "on"), "render_kw": {}}
    if control is SelectField:
        options |= {"choices": [SelectChoice("", "Choose…"), *map(SelectChoice, field.options)]}
    return control(field.caption, **options)


def _json(form: BaseForm) -> Any:
    typed = form["json"].data
    return read_json(typed) if typed.strip() else None
