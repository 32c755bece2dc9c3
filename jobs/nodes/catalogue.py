"""Every node type. A module in this package joins by defining `node`."""

from importlib import import_module
from pkgutil import iter_modules

import jobs.nodes
from jobs.flow.declaration import Catalogue

_modules = [
    import_module(module.name)
    for module in iter_modules(jobs.nodes.__path__, "jobs.nodes.")
    if module.name != __name__
]
CATALOGUE: Catalogue = {module.node.name: module.node for module in _modules}
