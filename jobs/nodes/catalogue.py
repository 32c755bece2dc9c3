"""Every node type. A module in this package joins by defining `node`."""

from jobs.flow.declaration import Catalogue
from models.discovery import defined_in

CATALOGUE: Catalogue = {node.name: node for node in defined_in("jobs.nodes", "node")}
