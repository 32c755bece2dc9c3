from importlib import import_module

from jobs.mail.webmail import list_emails, thread_of, thread_sizes
from models.database import transaction
from tests.support.driver import node
from tests.support.post import email, on_email

MIGRATION = "models.migrations.versions.0013_unwrap_mail_and_search_every_script"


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


SCRIPTS = {
    "ja": "請求書を送付いたします。ガイドは同\n封のINV2041です",
    "zh": "您好" * 40 + "附件是本月的发票请查收",
    "th": "กรุณาชำระใบแจ้งหนี้ภายในวันที่กำหนด",
    "ko": "세금계산서를 보냅니다",
    "hi": "किताब का भुगतान",
    "ar": "الفَاتُورَة مرفقة",
}
FINDS = {
    "ja": ["送付", "書", "請求書を送付", "ｶﾞｲﾄﾞ", "同封", "inv20", "のINV2041", "送付\u3000請求"],
    "zh": ["发票", "收", "本月的发票"],
    "th": ["ใบแจ้งหนี้", "ชำระ", "วันที่"],
    "ko": ["계산서", "세금"],
    "hi": ["किता", "भुगतान"],
    "ar": ["الفاتورة"],
    None: [
        "付送",
        "請求送付",
        "カイト",
        "ใบเสร็จ",
        "कुतुब",
        "की",
        "@",
        "%",
        "_",
        "。",
        "\u0e31",
        "'\"",
    ],
}


def assert_each_script_is_found(mailbox):
    for subject, searches in FINDS.items():
        for search in searches:
            found = [each.subject for each in list_emails(mailbox, search).items]
            assert found == ([subject] if subject else []), search


def test_search_finds_words_in_any_script_and_nothing_for_punctuation(post):
    mailbox = post.connect()
    for subject, text in SCRIPTS.items():
        post.push(email(subject, text))
    assert_each_script_is_found(mailbox)


def test_an_upgrade_makes_stored_mail_searchable_in_any_script(post, monkeypatch):
    mailbox = post.connect()
    monkeypatch.setattr("jobs.mail.storing.stored_words", lambda _, text: text[:60])
    for subject, text in SCRIPTS.items():
        post.push(email(subject, text, files=[(f"{subject}-見積.pdf", b"1")]))
    assert list_emails(mailbox, "送付").items == []

    with transaction() as connection:
        import_module(MIGRATION).index_again(connection)
    assert_each_script_is_found(mailbox)
    assert len(list_emails(mailbox, "ann 見積").items) == len(SCRIPTS)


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
