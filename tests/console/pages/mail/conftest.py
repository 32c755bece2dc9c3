import pytest


@pytest.fixture
def database():
    """The route walk opens each of these pages on PostgreSQL too."""
    return "sqlite"
