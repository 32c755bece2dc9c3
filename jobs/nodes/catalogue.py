"""Every node type. A module in this package joins by defining `node`."""

from importlib import import_module
from pkgutil import iter_modules

import jobs.nodes
from jobs.flow.declaration import Catalogue

_modules = [import_module(found.name) for found in iter_modules(jobs.nodes.__path__, "jobs.nodes.")]
CATALOGUE: Catalogue = {each.node.name: each.node for each in _modules if hasattr(each, "node")}
