from datetime import timedelta

import pytest

from jobs.connectors.imap import Inbox
from jobs.flow.failures import QuotaError
from jobs.mail import filing
from tests.support.driver import node
from tests.support.post import email, on_email
from tests.support.servers import eventually

LATER = node("wait", {"for": "1h"})


def move(folder):
    return node("email.file", {"move": folder})


@pytest.fixture(autouse=True)
def connected(post, imap):
    post.connect(imap=imap.settings())
    yield
    filing._connections.clear()  # the next test's mailbox has the same id


@pytest.mark.parametrize("headers", [{}, {"Message_ID": None}])
def test_an_email_is_filed_again_after_it_has_been_moved(post, runwell, imap, headers):
    runwell.publish(
        on_email(move("In hand/Reçus"), move("Done"), node("email.file", {"flag": True}))
    )
    imap.deliver(email(**headers))
    post.read()
    assert (imap.flags("In hand.Reçus"), imap.flags("Done")) == ({}, {1: {"\\Flagged"}})


def test_one_that_a_person_moved_is_found_and_not_its_namesake(post, runwell, imap):
    runwell.publish(on_email(LATER, move("Done"), condition="'Ours' in trigger.email.text"))
    for text in ("Ours", "Another"):
        imap.deliver(email(text=text, Message_ID="<same@x.example>"))
    post.read()
    with imap.client() as client:
        client.create_folder("Archive")
        client.move([1], "Archive")
    runwell.pass_time(hours=2)

    [filed] = imap.folder("Done")
    assert (b"Ours" in filed, list(imap.flags()), imap.flags("Archive")) == (True, [2], {})


def test_one_that_was_deleted_is_not_filed(post, runwell, imap):
    runwell.publish(on_email(LATER, move("Done")))
    delivered = imap.deliver(email())
    post.read()
    imap.remove(delivered)
    runwell.pass_time(hours=2)
    assert runwell.steps(post.runs()[0].id)["n2"].data["filed"] is False


def test_steps_share_one_sign_in_and_outlive_its_loss(post, runwell, imap):
    runwell.publish(on_email(LATER, move("Processing"), LATER, move("Done")))
    for _ in range(5):
        imap.deliver(email())
    post.read()
    before = imap.sign_ins()
    runwell.pass_time(hours=1)
    assert eventually(lambda: imap.sign_ins() - before) == 1

    imap.kick()
    runwell.pass_time(hours=1)
    assert len(imap.folder("Done")) == 5


def test_one_throttled_step_pauses_the_others_and_none_fails(post, runwell, imap, monkeypatch):
    asked = []

    def throttled(*_, **__):
        asked.append(True)
        raise QuotaError("Request is throttled.", timedelta(minutes=5))

    runwell.publish(on_email(move("Done")))
    for _ in range(3):
        imap.deliver(email())
    with monkeypatch.context() as patched:
        patched.setattr(Inbox, "file", throttled)
        post.read()
    runwell.pass_time(minutes=6)
    assert (len(asked), len(imap.folder("Done"))) == (1, 3)
