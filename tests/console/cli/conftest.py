from contextvars import Context

import pytest
from click.testing import CliRunner

from app import create_app
from console.cli import cli
from models.database import db


def _invoke(make_app, arguments, typed=None):
    words = [str(each) for each in arguments]
    return Context().run(
        CliRunner().invoke, cli, words, typed, obj=make_app, catch_exceptions=False
    )


@pytest.fixture
def command(app):
    """Runs `runwell ARGUMENTS` on the test's database."""

    def run(*arguments, typed=None):
        db.session.rollback()
        return _invoke(lambda serving: app, arguments, typed)

    return run


@pytest.fixture
def fresh_command():
    """Runs `runwell ARGUMENTS` on whatever the settings name: at first, nothing at all."""
    apps = []

    def make_app(serving):
        apps.append(create_app(serving=serving))
        return apps[-1]

    yield lambda *arguments: _invoke(make_app, arguments)
    for app in apps:
        with app.app_context():
            db.engine.dispose()
