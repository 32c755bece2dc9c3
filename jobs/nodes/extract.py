"""Has a language model find typed fields in a text, an email or a PDF."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from jobs.connectors.file_text import text_in
from jobs.connectors.http.session import Session
from jobs.connectors.services.language_model import LanguageModel
from jobs.flow.declaration import Context, EffectClass, NodeType
from jobs.flow.expressions import as_text
from jobs.flow.failures import PermanentError
from jobs.flow.fields import VERBATIM
from jobs.flow.forms import FieldType, Form, FormField, read_answer
from jobs.flow.outcomes import Done
from jobs.nodes.model_question import OUTPUTS, SAFEGUARD, Material, ModelSettings, ask
from jobs.nodes.run_files import FileList, files_named

_SPELLINGS = {
    FieldType.NUMBER: "a number",
    FieldType.MONEY: "a number, without the currency",
    FieldType.DATE: "a date, as YYYY-MM-DD",
    FieldType.BOOLEAN: "true or false",
    FieldType.EMAIL: "an email address",
}


class ExtractSettings(ModelSettings):
    text: Material = Field(
        "", description="What to read: any text, or `{{ trigger.email }}` for a whole email."
    )
    files: FileList = Field(
        default_factory=list,
        description="Files to read too, named as an email's `attachments` are. "
        "PDFs and text files are read, and the rest left out.",
    )
    fields: Annotated[Form, VERBATIM] = Field(
        min_length=1,
        max_length=200,
        description="What to find, written as a form's fields. The model reads each `description`.",
    )

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not self.model_fields_set & {"text", "files"}:
            raise ValueError("Say what to read: 'text', 'files' or both.")
        return self


def extract(settings: ExtractSettings, context: Context) -> Done:
    session = Session.of(context)
    text = _whole_text(settings, context, session)
    # The model may always say that a field is absent. Forced to answer, it would make one up.
    form = [field.model_copy(update={"required": False}) for field in settings.fields]
    answer = ask(settings, session, _task(form), form, text)
    fields = {
        it.name: read_answer(it, it.default)
        if answer.values[it.name] is None
        else answer.values[it.name]
        for it in form
    }
    if lacking := [it.name for it in settings.fields if it.required and fields[it.name] is None]:
        message = f"{answer.completion.model} found no {', '.join(lacking)} in the text."
        hint = "Describe the field more closely, or give the step an error branch for such text."
        data = answer.done(None, {"fields": fields}).data
        raise PermanentError("field_not_found", message, hint=hint, data=data)
    found, asked = sum(value is not None for value in answer.values.values()), len(form)
    summary = context.say(
        en=f"Fields found: {found} of {asked}.", fr=f"Champs trouvés : {found} sur {asked}."
    )
    return answer.done("out", {"fields": fields, "summary": summary})


def _whole_text(settings: ExtractSettings, context: Context, session: Session) -> str:
    """A field may be anywhere in it, so it is never cut."""
    text = ""
    for piece in _pieces(settings, context, session):
        if len(text := text + piece) > settings.max_characters:
            message = f"There are more than {settings.max_characters:,} characters to read."
            hint = "Raise 'max_characters' if the model can take it, or send less."
            raise PermanentError("text_too_long", message, hint=hint)
    if not text.strip():
        hint = "Give the step some text, a PDF or a text file."
        raise PermanentError("no_text", "There is no text to read.", hint=hint)
    return text.strip()


def _pieces(settings: ExtractSettings, context: Context, session: Session) -> Iterator[str]:
    yield settings.text
    for file in files_named(context, settings.files):
        for number, page in enumerate(
            text_in(file.name, file.type, file.content, session.time_left)
        ):
            yield f"\n\n{page}" if number else f"\n\nFile: {file.name}\n\n{page}"


def _task(form: list[FormField]) -> str:
    lines = ["Find these fields in the user's message."]
    for field in form:
        spelling = (
            f"one of {', '.join(field.options)}"
            if field.options
            else _SPELLINGS.get(field.type, "text")
        )
        lines.append(f"- {field.name} ({spelling}): {field.description or field.caption}")
    lines.append("Answer with a JSON object that has just these keys.")
    return "\n".join([*lines, "Use null for a field that the message does not give."])


def _gist(written: Mapping[str, Any]) -> str:
    listed = each if isinstance(each := written.get("fields"), list) else []
    return ", ".join(as_text(it.get("name")) for it in listed if isinstance(it, dict))


node = NodeType(
    name="extract",
    label="Extract fields",
    description="Has a language model find typed fields in a text, an email or a PDF.",
    icon="scan-text",
    settings=ExtractSettings,
    run=extract,
    effect=EffectClass.IDEMPOTENT,
    only_reads=lambda settings: True,
    safeguard=SAFEGUARD,
    connection_types=(LanguageModel.kind,),
    outputs={"fields": "Each field's value by its name, or null if it was not found.", **OUTPUTS},
    gist=_gist,
)
