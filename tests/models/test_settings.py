import pytest

from models.settings import BadSettings, read_settings


@pytest.mark.parametrize(
    ("environment", "words"),
    [
        ({"PORT": "eighty"}, "PORT"),
        ({"TIMEZONE": "Mars/Olympus"}, "TIMEZONE"),
        ({"OUTBOUND_ALLOWED_NETWORKS": "10.0.0.0/8, nonsense"}, "OUTBOUND_ALLOWED_NETWORKS"),
        ({"DATABASE_URL": "mysql://root:hunter2@db/x"}, "DATABASE_URL"),
        ({"DATABASE_URL": "postgres://root:hunter2@db:port/x"}, "DATABASE_URL"),
        ({"DYNO": "web.1", "SECRET_KEY": "k" * 32}, "PostgreSQL"),
        ({"DYNO": "web.1", "DATABASE_URL": "postgres://db/x"}, "SECRET_KEY"),
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(environment, words):
    with pytest.raises(BadSettings, match=words) as error:
        read_settings(environment)
    assert "hunter2" not in str(error.value)


def test_herokus_spelling_of_postgresql_is_understood():
    assert (
        read_settings({"DATABASE_URL": "postgres://db/x"}).database.drivername
        == "postgresql+psycopg"
    )


def test_the_generated_key_is_private_and_lasts(tmp_path):
    first, second = (read_settings({"RUNWELL_HOME": str(tmp_path)}).key for _ in range(2))

    assert first == second
    assert [(each.name, each.stat().st_mode & 0o777) for each in tmp_path.iterdir()] == [
        ("secret.key", 0o600)
    ]


def test_a_command_links_to_the_port_that_was_last_served(tmp_path):
    home = {"RUNWELL_HOME": str(tmp_path)}
    assert read_settings(home).public_url == "http://127.0.0.1:8000"
    read_settings(home | {"PORT": "8471"}).note_port()
    assert read_settings(home).public_url == "http://127.0.0.1:8471"
    assert read_settings(home | {"PORT": "9"}).public_url == "http://127.0.0.1:9"
