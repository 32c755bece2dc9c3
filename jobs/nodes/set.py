from typing import Any

from pydantic import Field

from jobs.flow.declaration import Context, NodeType
from jobs.flow.fields import Settings
from jobs.flow.outcomes import Done


class SetSettings(Settings):
    values: dict[str, Any] = Field(description="A map of names to values or templates.")


def keep(settings: SetSettings, context: Context) -> Done:
    return Done("out", settings.values)


def gist(written: Any) -> str:
    values = written.get("values")
    return ", ".join(values) if isinstance(values, dict) else ""


node = NodeType(
    name="set",
    label="Set values",
    description="Works out values for later nodes, which read each one by its name.",
    icon="variable",
    settings=SetSettings,
    run=keep,
    gist=gist,
)
