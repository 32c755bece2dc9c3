"""Connections. Secrets go in, and never come back out."""

from dataclasses import dataclass
from typing import Any, Self

from pydantic import ConfigDict, RootModel

from console.api.answers import Time, time_of
from console.api.listing import Listing, Paging, listing
from console.api.routing import Routes
from jobs.connectors import connections
from jobs.connectors.connection_types import CONNECTION_TYPES
from jobs.workflows import removal
from models.connection import StoredConnection
from models.member import Member

routes = Routes()


def _one_of_the_types(schema: dict[str, Any]) -> None:
    schema["oneOf"] = []
    for name, model in CONNECTION_TYPES.items():
        option = model.model_json_schema()
        option["properties"]["type"] = {"const": name}
        option["required"].append("type")
        schema["oneOf"].append(option)


class ConnectionFields(RootModel[dict[str, Any]]):
    model_config = ConfigDict(json_schema_extra=_one_of_the_types, defer_build=True)


@dataclass
class Connection:
    """`settings` holds the fields that are not secret."""

    slug: str
    type: str
    settings: dict[str, Any]
    created_at: Time
    updated_at: Time

    @classmethod
    def of(cls, stored: StoredConnection) -> Self:
        times = time_of(stored.created_at), time_of(stored.updated_at)
        return cls(stored.slug, stored.type, stored.settings, *times)


@routes("GET", "/connections")
def list_connections(member: Member, query: Paging) -> Listing[Connection]:
    """List connections"""
    return listing(query.cut(connections.list_connections(member)), Connection.of)


@routes("PUT", "/connections/<slug>")
def save_connection(member: Member, slug: str, body: ConnectionFields) -> Connection:
    """Create or replace a connection

    Give every field each time, secrets included.
    """
    return Connection.of(connections.save_connection(member, slug, body.root))


@routes("GET", "/connections/<slug>")
def get_connection(member: Member, slug: str) -> Connection:
    """Read a connection, less its secrets"""
    return Connection.of(connections.get_connection(member, slug))


@routes("DELETE", "/connections/<slug>", 204)
def delete_connection(member: Member, slug: str) -> None:
    """Delete a connection that no published workflow uses"""
    removal.delete_connection(member, slug)
