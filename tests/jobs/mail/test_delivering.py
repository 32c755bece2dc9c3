from concurrent.futures import ThreadPoolExecutor

import pytest

from jobs.accounts.members import find_member
from jobs.mail import delivering
from jobs.mail.sendings import count_sendings_to_review, discard, it_arrived, send_again
from jobs.mail.switch import resume_sending, stop_sending
from jobs.recovery.cancel import cancel
from jobs.recovery.retention import retention
from jobs.refusals import Conflict
from tests.support.driver import chain, loop, node
from tests.support.post import send

GOOD, BUSY, GONE = (f"{name}@customer.example" for name in ("good", "busy", "gone"))

BOUNCE = """\
From: MAILER-DAEMON@mx.example
Subject: Undelivered
Content-Type: multipart/report; report-type=delivery-status; boundary=b

--b
Content-Type: text/plain

Sorry.
--b
Content-Type: message/delivery-status

Reporting-MTA: dns; mx.example

Final-Recipient: rfc822; {address}
Action: failed
Status: 5.1.1

--b
Content-Type: text/rfc822-headers

Message-ID: {message_id}

--b--
"""


@pytest.fixture(autouse=True)
def connected(post, smtp):
    post.connect(smtp=smtp.settings())


def fates(post):
    return {address: fate["status"] for address, fate in post.sendings()[0].recipients.items()}


def test_each_recipient_has_their_own_fate_and_gets_the_message_once(post, runwell, smtp, admin):
    smtp.answer(BUSY, "450 Try later", "250 OK")
    smtp.answer(GONE, "550 No such user")
    runwell.run(chain(send([GOOD, BUSY, GONE])))
    post.send_due()
    assert (post.statuses(), fates(post)) == (
        ["queued"],
        {GOOD: "sent", BUSY: "queued", GONE: "failed"},
    )

    runwell.travel(seconds=6)
    post.send_due()
    assert [each.recipients for each in smtp.messages] == [[GOOD], [BUSY]]
    assert smtp.messages[0].raw == smtp.messages[1].raw
    assert (post.statuses(), count_sendings_to_review(admin)) == (["failed"], 1)
    assert "No such user" in post.sendings()[0].recipients[GONE]["detail"]


def test_one_connection_carries_many_messages_within_the_mailboxs_rate(post, runwell, smtp):
    post.connect(smtp=smtp.settings(), per_minute=3)
    runwell.run(loop(send()), [0] * 5)
    post.send_due()
    assert (len(smtp.messages), smtp.connections, delivering.mailboxes_with_due_mail()) == (
        3,
        1,
        [],
    )

    runwell.travel(minutes=1)
    post.send_due()
    assert post.statuses() == ["sent"] * 5


@pytest.mark.parametrize(("choice", "copies"), [(it_arrived, 1), (send_again, 2)])
def test_a_connection_lost_after_the_final_dot_waits_for_a_person(
    post, runwell, smtp, admin, choice, copies
):
    smtp.hang_up("DOT")
    runwell.run(chain(send()))
    post.send_due()
    runwell.travel(days=1)
    post.send_due()
    assert (post.statuses(), len(smtp.messages), count_sendings_to_review(admin)) == (
        ["unknown"],
        1,
        1,
    )

    sending_id = post.sendings()[0].id
    choice(admin, sending_id)
    post.send_due()
    assert (post.statuses(), len(smtp.messages), count_sendings_to_review(admin)) == (
        ["sent"],
        copies,
        0,
    )
    with pytest.raises(Conflict):
        send_again(admin, sending_id)


def test_stop_and_resume_lose_and_double_nothing(post, runwell, smtp, admin, app):
    runwell.run(loop(send(subject="{{ index }}")), [0] * 3)
    gate = smtp.block("DATA")

    def stop_midway():
        gate.wait()
        with app.app_context():
            stop_sending(find_member("ada@example.com"))
        gate.release()

    with ThreadPoolExecutor() as pool:
        stopping = pool.submit(stop_midway)
        post.send_due()
    stopping.result()
    post.send_due()
    assert (smtp.messages, post.statuses()) == ([], ["queued"] * 3)

    discard(admin, post.sendings()[1].id)
    resume_sending(admin)
    post.send_due()
    assert (post.statuses(), len(smtp.messages)) == (["sent", "discarded", "sent"], 2)


def test_the_organisation_cannot_reopen_what_the_instance_has_stopped(
    post, runwell, smtp, admin, configure
):
    configure(SEND_ENABLED="false")
    runwell.run(chain(send()))
    with pytest.raises(Conflict, match="SEND_ENABLED"):
        resume_sending(admin)
    post.send_due()
    assert smtp.messages == []


def test_a_bounce_is_tied_back_to_its_sending(post, runwell, admin):
    runwell.run(chain(send([GOOD, GONE])))
    post.send_due()
    post.push(BOUNCE.format(address=GONE, message_id=post.sendings()[0].message_id).encode())

    assert (fates(post), count_sendings_to_review(admin)) == ({GOOD: "sent", GONE: "failed"}, 1)


def test_cancelling_withdraws_the_unsent_mail_of_the_whole_tree(post, runwell, smtp, admin):
    run_id = runwell.run(loop(send(), after=node("wait", {"for": "1d"})), [0, 1])
    cancel(admin, run_id)
    post.send_due()
    assert (post.statuses(), smtp.messages) == (["withdrawn"] * 2, [])


def test_a_run_is_kept_while_its_mail_is_unsent(post, runwell):
    runwell.run(loop(send()), [0])
    runwell.travel(days=200)
    list(retention())
    assert len(post.runs()) == 2

    post.send_due()
    list(retention())
    assert post.runs() == []
