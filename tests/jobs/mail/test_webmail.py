from jobs.mail.webmail import list_emails, thread_of, thread_sizes
from tests.support.driver import node
from tests.support.post import email, on_email


def test_threads_show_their_latest_and_search_finds_any_word(post):
    mailbox = post.connect()
    post.push(email("Facture", "Le dépôt de Zoë", Message_ID="<1@x.example>"))
    post.push(email("Other", "भुगतान INV-2041", files=[("statement.csv", b"1")]))
    post.push(email("Re: Facture", "Merci", In_Reply_To="<1@x.example>"))

    def found(search):
        return [each.subject for each in list_emails(mailbox, search).items]

    latest = list_emails(mailbox).items
    assert (found(""), sorted(thread_sizes(mailbox, latest).values())) == (
        ["Re: Facture", "Other"],
        [1, 2],
    )
    assert [each.subject for each in thread_of(latest[0]).items] == ["Re: Facture", "Facture"]
    assert (found("DEPOT zoe"), found("fact"), found("nothing")) == (
        ["Facture"],
        ["Re: Facture", "Facture"],
        [],
    )
    assert (
        found("inv-2041")
        == found("statement")
        == found("भुगतान")
        == found("other\"' & !(")
        == ["Other"]
    )


def test_a_word_that_most_emails_have_is_found_as_a_rare_one_is(post):
    mailbox = post.connect()
    for number in range(40):
        post.push(email(f"Invoice {number}x"))

    assert len(list_emails(mailbox, "invoi").items) == 40
    assert [each.subject for each in list_emails(mailbox, "invoice 7x").items] == ["Invoice 7x"]


def test_a_reply_to_an_email_with_no_id_is_in_its_thread(post, runwell):
    mailbox = post.connect()
    runwell.publish(on_email(node("email.reply", {"text": "Thanks"})))
    post.push(email(Message_ID=None))

    assert [each.subject for each in list_emails(mailbox).items] == ["Re: Invoice 12"]
