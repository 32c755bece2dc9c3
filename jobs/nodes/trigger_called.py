from jobs.flow.declaration import NodeType
from jobs.flow.fields import Settings

node = NodeType(
    name="trigger.called",
    label="Called by a workflow",
    description="Starts a run when another workflow calls this one.",
    icon="workflow",
    settings=Settings,
    safeguard="A calling step starts one run, however often it is attempted.",
    outputs={"input": "The `input` of the calling step."},
)
