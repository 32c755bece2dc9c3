"""Alembic runs this file, with the connection that `configuration` was given."""

from typing import Any, Literal

from alembic import context

from models.columns import BigId, Json, Moment, Prose
from models.email_search import is_in_models
from models.tables import metadata


def _render(kind: str, item: Any, autogen_context: Any) -> str | Literal[False]:
    if kind == "type" and isinstance(item, Json | Moment | Prose):
        return f"{type(item).__name__}()"
    if kind == "type" and isinstance(item, type(BigId)):
        return "BigId"
    return False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,
    include_name=is_in_models,
    render_item=_render,
)
with context.begin_transaction():
    context.run_migrations()
