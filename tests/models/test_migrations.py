import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from models.database import db
from models.email_search import is_in_models
from models.migrations import migrate
from models.tables import metadata


def test_the_migrations_and_the_models_agree(app):
    migrate()  # a second time, which changes nothing
    context = MigrationContext.configure(
        db.session.connection(), opts={"include_name": is_in_models}
    )
    assert compare_metadata(context, metadata) == []


@pytest.mark.parametrize("database", ["postgresql"])
def test_the_tables_that_are_queues_are_vacuumed_early(app):
    early = (
        "SELECT relname FROM pg_class "
        "WHERE 'autovacuum_vacuum_scale_factor=0.02' = ANY (reloptions)"
    )
    assert set(db.session.scalars(text(early))) == {"events", "runs", "steps"}
