"""What programs call: the API under /api/v1, webhook addresses and the health check."""

from flask import Flask

from console import errors
from console.api import openapi
from console.api.routing import PREFIX, IdConverter
from models.discovery import defined_in

ROUTES = [route for routes in defined_in(__name__, "routes") for route in routes]


def register(app: Flask) -> None:
    errors.register(app)
    app.url_map.converters["id"] = IdConverter
    for route in ROUTES:
        app.add_url_rule(
            PREFIX + route.path, f"api.{route.name}", route.serve, methods=[route.method]
        )
    app.add_url_rule(f"{PREFIX}/openapi.json", "api.openapi", openapi.view_of(ROUTES))
    for blueprint in defined_in(__name__, "blueprint"):
        app.register_blueprint(blueprint)
