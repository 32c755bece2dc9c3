import pytest

from jobs.mail.parsing import parse_email


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        ("Auto-Submitted: (away) Auto-Replied; owner=jo", "marked Auto-Submitted"),
        ("Return-Path: < >", "null return path"),
        ("X-Autoreply: yes", "automatic reply"),
        ("Precedence: auto_reply", "automatic reply"),
        ("From: Mail System <MAILER-DAEMON>", "sent by a mail server"),
        ("From: postmaster@example.com", "sent by a mail server"),
        ("List-Id: <news.example.com>", "mailing list"),
        ("From: owner-news@example.com", "mailing list"),
        ("Precedence: Bulk", "bulk mail"),
        ("From: billing-no_reply@example.com", "no-reply sender"),
        ("Auto-Submitted: No (a person)", None),
        ("X-Auto-Response-Suppress: All", None),
        ("Subject: Auto: insurance", None),
        ("From: bruno.reply@example.com", None),
        ("Precedence: first-class", None),
    ],
)
def test_headers_say_whether_a_program_wrote(header, reason):
    assert parse_email(f"{header}\nTo: us@example.com\n\nHello".encode()).automatic == reason


def test_the_public_automatic_replies_are_known_and_are_no_bounces(shared_data):
    emails = [parse_email(p.read_bytes()) for p in shared_data.glob("mail/sisimai-rfc3834-*")]
    assert [(bool(email.automatic), email.bounce) for email in emails] == [(True, None)] * 3
