import sqlite3
from contextlib import closing

import pytest

from jobs.accounts.members import add_member
from models.settings import settings
from tests.support.driver import chain
from tests.support.servers import free_port


def test_an_empty_database_is_migrated_but_an_outdated_one_is_not(fresh_command):
    assert fresh_command("user", "add", "ada@example.com").exit_code == 0
    with closing(sqlite3.connect(settings().database.database)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '0000'")
    result = fresh_command("user", "add", "grace@example.com")
    assert result.exit_code == 1 and "runwell migrate" in result.stderr


@pytest.mark.parametrize("arguments", [("token", "add", "ada@example.com"), ("migrate",)])
@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("PORT", "eighty", "PORT: "),
        ("DATABASE_URL", "postgresql://ada:hush@127.0.0.1:{port}/runwell", "cannot be used"),
        ("RUNWELL_HOME", "{file}/home", "Not a directory"),
    ],
)
def test_a_bad_setting_or_an_absent_database_is_told_in_one_line(
    fresh_command, configure, tmp_path, arguments, variable, value, cause
):
    (tmp_path / "file").touch()
    configure(**{variable: value.format(port=free_port(), file=tmp_path / "file")})
    result = fresh_command(*arguments)
    [line] = result.stderr.splitlines()
    assert result.exit_code == 1 and cause in line and "hush" not in line


def test_a_command_acts_as_the_first_admin_unless_told_otherwise(command, runwell):
    runwell.publish(chain())
    add_member("grace@example.com", "admin")
    add_member("eve@example.org", "admin", "other")

    def actor(*options):
        return runwell.get(int(command("run", "flow", *options).stdout)).actor.email

    assert (actor(), actor("--as", "Grace@example.com")) == ("ada@example.com", "grace@example.com")
    assert "no workflow 'flow'" in command("run", "flow", "--org", "other").stderr
    assert "no admin in 'none'" in command("run", "flow", "--org", "none").stderr
    mismatched = command("run", "flow", "--as", "ada@example.com", "--org", "other")
    assert "not a member of 'other'" in mismatched.stderr
