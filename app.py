"""Puts Runwell together: settings, database, pages and API."""

import gc

from flask import Flask

from console import api, pages
from console.cli import cli
from models.database import connect
from models.settings import settings


def create_app() -> Flask:
    app = Flask("console")
    app.secret_key = settings().key
    connect(app)
    api.register(app)
    pages.register(app)
    return app


def main() -> None:
    # The loaded code is never garbage, and looking through it at exit takes half a second.
    gc.freeze()
    gc.set_threshold(10_000)  # a batch of steps makes thousands of objects, few of them in cycles
    cli(obj=create_app, prog_name="runwell")


# The Procfile runs this file, since a buildpack installs the requirements but not the project.
if __name__ == "__main__":
    main()
