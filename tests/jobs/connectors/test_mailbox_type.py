import pytest
from pydantic import ValidationError

from jobs.connectors.mailbox_type import PRESETS, Login, MailboxSettings

ADDRESS = "billing@example.com"
CUSTOM = {"provider": "custom", "client_id": "id", "client_secret": "hush"}


@pytest.mark.parametrize(
    ("written", "smtp", "imap"),
    [
        ({}, ("tls", 465), ("tls", 993)),
        ({"security": "STARTTLS", "port": ""}, ("starttls", 587), ("starttls", 143)),
        ({"security": "none"}, ("none", 25), ("none", 143)),
        ({"port": "587"}, ("starttls", 587), ("starttls", 587)),
    ],
)
def test_what_is_left_out_gets_the_usual_value(written, smtp, imap):
    server = {"host": " Mail.Example.com ", **written}
    mailbox = MailboxSettings(address=ADDRESS, smtp=server, imap=server)
    assert [(each.security, each.port) for each in (mailbox.smtp, mailbox.imap)] == [smtp, imap]
    assert (mailbox.imap.host, mailbox.imap.username) == ("mail.example.com", ADDRESS)


@pytest.mark.parametrize(
    ("written", "complaint"),
    [
        ({"address": "Billing <billing@example.com>"}, "one address"),
        ({"name": "Billing\r\nBcc: x@example.com"}, "line break"),
        ({"smtp": {"host": "example.com:587"}}, "no port"),
        ({"imap": {"host": "example.com", "password": "hush\n"}}, "line break"),
        ({"sandbox": True, "smtp": {"host": "example.com"}}, "sandbox"),
        ({"oauth": CUSTOM}, "needs authorize_url"),
        ({"oauth": {**CUSTOM, "token_url": "http://example.com"}}, "https://"),
        ({"oauth": {**CUSTOM, "provider": "microsoft", "tenant": "a/b"}}, "tenant"),
    ],
)
def test_a_faulty_setting_is_named(written, complaint):
    with pytest.raises(ValidationError, match=complaint) as caught:
        MailboxSettings(**{"address": ADDRESS, **written})
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize("preset", PRESETS.values())
def test_a_preset_is_a_valid_encrypted_mailbox(preset):
    mailbox = MailboxSettings(address=ADDRESS, imap=preset.imap, smtp=preset.smtp)
    assert "none" not in (mailbox.imap.security, mailbox.smtp.security)


def test_a_login_never_prints_its_secrets():
    assert "hush" not in repr(Login(ADDRESS, "hush", "hush"))


@pytest.mark.parametrize(("preset", "rate"), [("microsoft", 30), ("gmail", 60)])
def test_a_mailbox_keeps_within_its_providers_rate(preset, rate):
    assert MailboxSettings(address=ADDRESS, smtp=PRESETS[preset].smtp).rate == rate
