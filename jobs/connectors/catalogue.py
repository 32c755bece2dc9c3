"""Every kind of connection but the mailbox, by the name that its `type` field takes."""

from jobs.connectors.connection_types import ConnectionType, SigningSecret
from jobs.connectors.http.connection_types import HTTP_TYPES
from models.discovery import modules_in

_declared: list[type[ConnectionType]] = [SigningSecret, *HTTP_TYPES]
_declared += [
    value
    for module in modules_in("jobs.connectors.services")
    for value in vars(module).values()
    if isinstance(value, type) and issubclass(value, ConnectionType) and "kind" in vars(value)
]
CONNECTION_TYPES = {each.kind: each for each in _declared}
