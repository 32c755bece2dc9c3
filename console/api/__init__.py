"""What programs call: the API under /api/v1, webhook addresses and the health check."""

from flask import Flask

from console import errors
from console.api import (
    approvals,
    connections,
    emails,
    events,
    failures,
    health,
    hooks,
    mailboxes,
    members,
    openapi,
    pausing,
    record_history,
    record_types,
    records,
    recovery,
    rules,
    runs,
    sending,
    spreadsheets,
    tasks,
    templates,
    waits,
    workflows,
)
from console.api.routing import PREFIX, IdConverter

ROUTES = [
    *workflows.routes,
    *pausing.routes,
    *rules.routes,
    *runs.routes,
    *recovery.routes,
    *failures.routes,
    *waits.routes,
    *approvals.routes,
    *events.routes,
    *record_types.routes,
    *records.routes,
    *record_history.routes,
    *spreadsheets.routes,
    *tasks.routes,
    *templates.routes,
    *mailboxes.routes,
    *emails.routes,
    *sending.routes,
    *health.routes,
    *connections.routes,
    *members.routes,
]


def register(app: Flask) -> None:
    errors.register(app)
    app.url_map.converters["id"] = IdConverter
    for route in ROUTES:
        app.add_url_rule(
            PREFIX + route.path, f"api.{route.name}", route.serve, methods=[route.method]
        )
    app.add_url_rule(f"{PREFIX}/openapi.json", "api.openapi", openapi.view_of(ROUTES))
    app.register_blueprint(hooks.blueprint)
