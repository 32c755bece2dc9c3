import pytest
from sqlalchemy import select

from models.database import db
from tests.support.driver import chain, node, set_


@pytest.fixture
def listen(runwell):
    """Publishes a webhook with these settings, and gives its address."""

    def publish(*nodes, secret=None, **settings):
        if secret:
            runwell.connect("signing", type="secret", secret=secret)
            settings["connection"] = "signing"
        runwell.publish(chain(*nodes or [set_(a=1)], trigger=node("trigger.webhook", settings)))
        return runwell.hook()

    return publish


@pytest.fixture
def stored(app):
    def rows(model):
        db.session.rollback()
        return db.session.scalars(select(model).order_by(model.id)).all()

    return rows
