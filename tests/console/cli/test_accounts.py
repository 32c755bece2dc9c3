from jobs.accounts.first_admin import first_sign_in_link
from jobs.accounts.members import find_member
from jobs.accounts.sessions import open_session, sessions_of
from jobs.accounts.tokens import find_token, member_with_api_token
from models.settings import settings
from models.token import TokenPurpose


def owner_of(link):
    token = find_token(link.strip().rpartition("/")[2], TokenPurpose.SET_PASSWORD)
    return token and token.member.email


def test_the_first_real_member_is_an_admin_and_later_ones_are_not(command):
    first_sign_in_link()
    assert owner_of(command("user", "add", "ada@example.com").stdout) == "ada@example.com"
    command("user", "add", "grace@example.com")
    command("user", "add", "eve@example.com", "--role", "builder", "--org", "other")
    added = [find_member(f"{name}@example.com") for name in ("ada", "grace", "eve")]
    assert [(each.role, each.organisation.slug) for each in added] == [
        ("admin", "default"),
        ("member", "default"),
        ("builder", "other"),
    ]


def test_a_new_link_replaces_the_old(command):
    old = command("user", "add", "ada@example.com").stdout
    new = command("user", "link", "ada@example.com").stdout
    assert (owner_of(old), owner_of(new)) == (None, "ada@example.com")


def test_a_token_is_alone_on_standard_output(command, admin):
    [token] = command("token", "add", "ada@example.com").stdout.splitlines()
    assert member_with_api_token(token) == admin
    refused = command("token", "add", "nobody@example.com")
    assert (refused.exit_code, refused.stdout) == (1, "") and "no member" in refused.stderr


def test_tokens_are_listed_with_their_expiry_and_revoked(command, admin):
    command("token", "add", "ada@example.com", "--days", "7")
    command("token", "add", "ada@example.com", "--never-expires", "--name", "Deploy")
    lasting, brief = command("token", "list", "ada@example.com").stdout.splitlines()
    token_id, *told = lasting.split("\t")
    assert told == ["Deploy", "never", "unused"] and "never" not in brief
    command("token", "revoke", "ada@example.com", token_id)
    assert command("token", "list", "ada@example.com").stdout.splitlines() == [brief]
    assert "from 1 to" in command("token", "add", "ada@example.com", "--days", "0").stderr


def test_the_operator_signs_a_member_out(command, admin):
    open_session(admin, "Firefox")
    command("user", "sign-out", "ada@example.com")
    assert sessions_of(admin) == []


def test_rotating_fails_while_a_secret_needs_a_key_that_is_not_given(command, runwell, configure):
    runwell.connect("api", type="secret", secret="hush")
    old = settings().key
    configure(SECRET_KEY="the key that comes next")
    refused = command("key", "rotate")
    assert refused.exit_code == 1 and "The connection 'api'" in refused.stderr
    configure(OLD_SECRET_KEYS=old)
    assert "Nothing stored needs OLD_SECRET_KEYS" in command("key", "rotate").stdout
