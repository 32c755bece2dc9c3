"""Every kind of connection but the mailbox, by the name that its `type` field takes."""

from importlib import import_module
from pkgutil import iter_modules

from jobs.connectors import services
from jobs.connectors.connection_types import ConnectionType, SigningSecret
from jobs.connectors.http.connection_types import HTTP_TYPES

_found = iter_modules(services.__path__, f"{services.__name__}.")
_modules = [import_module(each.name) for each in _found]
_declared: list[type[ConnectionType]] = [SigningSecret, *HTTP_TYPES]
_declared += [each.connection_type for each in _modules if hasattr(each, "connection_type")]
CONNECTION_TYPES = {each.kind: each for each in _declared}
