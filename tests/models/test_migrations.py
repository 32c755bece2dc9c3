from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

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
