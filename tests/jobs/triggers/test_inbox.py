from contextlib import suppress
from datetime import timedelta

import pytest

from jobs.connectors.imap import FetchRefused
from jobs.mail.connecting import try_mailbox
from jobs.triggers import inbox
from jobs.triggers.email import receive
from models import clock
from tests.support.driver import node
from tests.support.post import ADDRESS, email, on_email


def titles(post):
    return [run.title for run in post.runs()]


def test_connecting_starts_from_now_and_reading_marks_nothing_as_seen(post, runwell, imap):
    imap.deliver(email("Old"))
    post.connect(imap=imap.settings())
    runwell.publish(on_email())
    imap.deliver(raw := email("New"))
    post.read()
    post.push(raw)
    runwell.publish(on_email())
    post.connect(imap=imap.settings())
    post.read()

    assert (titles(post), imap.flags()) == (["New"], {1: set(), 2: set()})


def test_a_wrong_password_is_named_by_the_test_and_loses_no_mail(post, runwell, imap, smtp, admin):
    imap.deliver(email("Old"), received_at=clock.now() - timedelta(hours=1))
    post.connect(imap=imap.settings(password="wrong"), smtp=smtp.settings())
    runwell.publish(on_email())
    assert [(each.half, bool(each.error)) for each in try_mailbox(admin, "inbox")] == [
        ("imap", True),
        ("smtp", False),
    ]

    imap.deliver(email("Meanwhile"), received_at=clock.now() + timedelta(seconds=1))
    runwell.travel(hours=1)
    post.connect(imap=imap.settings())
    post.read()
    assert titles(post) == ["Meanwhile"]


@pytest.mark.parametrize(
    ("refusals", "started"), [(1, ["10", "11", "12"]), (2, ["10", "11", "12"]), (3, ["10", "12"])]
)
def test_a_message_that_the_server_refuses_is_tried_again_and_then_set_aside(
    post, runwell, imap, refusals, started
):
    post.connect(imap=imap.settings())
    runwell.publish(on_email())
    delivered, reader = [imap.deliver(email(name)) for name in ("10", "11", "12")], post.reader()
    with imap.unreadable(delivered[1]):
        for _ in range(refusals):
            with suppress(FetchRefused):
                post.read(reader)
            runwell.travel(minutes=6)
    post.read(reader)

    assert titles(post) == started
    assert len([each for each in post.emails() if each.problem]) == 3 - len(started)


def test_what_never_parses_or_is_too_large_is_set_aside_and_the_next_still_runs(
    post, runwell, imap, monkeypatch
):
    monkeypatch.setattr(inbox, "MAX_EMAIL_BYTES", 5000)
    post.connect(imap=imap.settings())
    runwell.publish(on_email())
    for raw in (b"\x01\x02 no headers at all", email("Huge", "x " * 5000), email("Fine")):
        imap.deliver(raw)
    post.read()

    assert (titles(post), [bool(each.problem) for each in post.emails()]) == (
        ["Fine"],
        [True, True, False],
    )


def test_when_the_server_renumbers_only_the_new_message_runs(post, runwell, imap):
    for number in range(5):
        imap.deliver(email(f"Before connecting {number}"))
    post.connect(imap=imap.settings())
    runwell.publish(on_email())
    for number in range(50):
        imap.deliver(email(f"Known {number}"))
    post.read()
    imap.deliver(email("New"))
    imap.renumber(newest_first=True)
    runwell.publish(on_email())
    post.read()

    assert titles(post)[50:] == ["New"]


def test_one_process_reads_a_mailbox_until_its_lease_lapses(post, runwell, imap):
    mailbox = post.connect(imap=imap.settings())
    first = post.reader()
    assert inbox.claim_mailboxes(2) == []
    runwell.travel(minutes=1)
    assert inbox.claim_mailboxes(2) == [mailbox.id]
    with pytest.raises(inbox.NotOurs):
        post.read(first)


def test_an_email_is_flagged_marked_and_moved(post, runwell, imap):
    post.connect(imap=imap.settings())
    runwell.publish(on_email(node("email.file", {"move": "Done", "flag": True, "read": True})))
    imap.deliver(email())
    post.read()

    assert (post.runs()[0].status, imap.flags()) == ("succeeded", {})
    assert list(imap.flags("Done").values()) == [{"\\Seen", "\\Flagged"}]


def test_mail_that_the_database_refuses_is_set_aside_and_odd_headers_are_stored(
    post, runwell, imap, monkeypatch
):
    def refuse_one(connection, mailbox, messages):
        assert all(each.parsed.subject != "Poison" for each in messages)
        return receive(connection, mailbox, messages)

    monkeypatch.setattr(inbox, "receive", refuse_one)
    post.connect(imap=imap.settings())
    runwell.publish(on_email())
    imap.deliver(b"Date: Sat, 02 Jan 2027 10:00:00 +2300\r\n" + email("Odd zone"))
    for subject in ("Poison", "Fine"):
        imap.deliver(email(subject))
    post.read()

    assert (titles(post), [bool(each.problem) for each in post.emails()]) == (
        ["Odd zone", "Fine"],
        [False, True, False],
    )


def test_another_name_for_the_same_server_skips_no_mail(post, runwell, imap):
    post.connect(imap=imap.settings(username="someone else"))
    runwell.publish(on_email())
    imap.deliver(
        email("Meanwhile", Date="Thu, 01 Jan 1970 00:00:00 +0000"),
        received_at=clock.now() + timedelta(seconds=1),
    )
    runwell.travel(hours=1)
    post.connect(imap=imap.settings())
    post.read()

    assert titles(post) == ["Meanwhile"]


@pytest.mark.parametrize("has_been_read", [True, False])
@pytest.mark.parametrize(
    ("mistake", "mended"),
    [
        ({"folder": "INBXO"}, {}),
        ({"password": "wrong"}, {"folder": "inbox"}),
        ({"address": "typo@example.com", "username": "typo"}, {}),
        ({"address": "alias@example.com"}, {"address": "alias@example.com"}),
    ],
)
def test_mending_a_mistake_in_the_settings_skips_no_mail(
    post, runwell, imap, has_been_read, mistake, mended
):
    def connect(address=ADDRESS, **server):
        post.connect(address=address, imap=imap.settings(**server))

    imap.deliver(email("Old"), received_at=clock.now() - timedelta(hours=1))
    if has_been_read:
        connect()
    connect(**mistake)
    runwell.publish(on_email())
    imap.deliver(email("Meanwhile"), received_at=clock.now() + timedelta(seconds=1))
    runwell.travel(hours=1)
    connect(**mended)
    post.read()

    assert titles(post) == ["Meanwhile"]


def test_another_folder_is_read_from_the_moment_that_it_is_chosen(post, runwell, imap):
    with imap.client() as client:
        client.create_folder("Orders")
    post.connect(imap=imap.settings(folder="Orders"))
    runwell.publish(on_email())
    imap.deliver(email("Old"), received_at=clock.now() + timedelta(seconds=1))
    runwell.travel(hours=1)
    post.connect(imap=imap.settings(password="wrong"))
    imap.deliver(email("New"), received_at=clock.now() + timedelta(seconds=1))
    post.connect(imap=imap.settings())
    post.read()

    assert titles(post) == ["New"]


def test_mail_that_is_moved_away_and_back_starts_nothing(post, runwell, imap):
    imap.deliver(email("Old"), received_at=clock.now() - timedelta(days=30))
    post.connect(imap=imap.settings())
    runwell.publish(on_email())
    imap.deliver(email("New, by a slow clock"), received_at=clock.now() - timedelta(minutes=5))
    post.read()
    with imap.client() as client:
        client.create_folder("Archive")
        client.move([1, 2], "Archive")
        client.select_folder("Archive")
        client.move([1, 2], "INBOX")
    post.read()

    assert (titles(post), list(imap.flags())) == (["New, by a slow clock"], [3, 4])
