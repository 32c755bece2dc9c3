"""The controls for the fields that a workflow asks a person to fill in."""

from typing import Any

from wtforms import BooleanField, EmailField, SelectChoice, SelectField, StringField, TextAreaField

from jobs.flow.expressions import as_text
from jobs.flow.forms import FieldType, FormField

# Numbers stay text all the way to the workflow, which keeps their digits exact.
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


def control_for(field: FormField) -> Any:
    control, attributes = _CONTROLS[field.type]
    if control is SelectField and not field.options:
        control = StringField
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
