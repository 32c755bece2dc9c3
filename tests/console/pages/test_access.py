"""Walks every route, so a page that is added later is held to the same rules."""

from io import BytesIO

import pytest

from app import create_app
from jobs.accounts.members import add_member
from jobs.accounts.profile import update_profile
from jobs.accounts.roles import add_role
from jobs.accounts.tokens import add_api_token, api_tokens
from jobs.records.editing import create_record
from jobs.records.importing import keep_upload
from jobs.records.lists import history_of
from jobs.records.projects import save_project
from jobs.records.tasks import list_tasks
from jobs.records.templates import save_template
from jobs.triggers.manual import start_manually
from models.role import Permission
from tests.support.driver import chain, loop, node, set_
from tests.support.post import email, on_email

PUBLIC = {"/sign-in", "/forgot-password", "/welcome/<secret>", "/set-password/<secret>"}
FOR_EVERY_MEMBER = (
    "pages.profile",
    "pages.sign_in",
    "pages.activity.to_do",
    "pages.activity.acknowledge",
    "pages.tasks.index",
    "pages.notifications",
)
DOWNLOADS = ("application/octet-stream", "text/csv")
MARKUP = "<b>\"'&"

# Each of these stands for a fixed word, not for a row.
WORDS = ("side", "change", "kind", "deed", "extension", "decision")


@pytest.fixture
def record_rows(estate, runwell, admin):
    """Those of the pages for records."""
    fields = [{"name": "a", "label": MARKUP, "default": MARKUP}]
    choice = {"name": "b", "type": "choice", "options": [MARKUP], "default": MARKUP}
    operation = {"name": "close", "label": MARKUP, "form": fields, "changes": {"b": MARKUP}}
    link = {"name": "c", "type": "link", "to": "thing", "label": MARKUP}
    estate.define(
        "thing", {"name": MARKUP, "fields": [*fields, choice, link], "operations": [operation]}
    )
    save_project(admin, "heights", MARKUP)
    record_id = create_record(admin, "thing", {}, "heights")
    create_record(admin, "thing", {"c": record_id})
    button = estate.rule(
        node("task", {"title": MARKUP, "description": MARKUP, "assign": "admin"}),
        node("notify", {"message": MARKUP, "users": ["admin"]}),
        slug="button",
        document={"name": MARKUP},
        record="thing",
        when="manual",
    )
    (started_id,) = start_manually(admin, button, [{}], record_id)
    runwell.work()
    save_template(admin, "flow", MARKUP, MARKUP)
    return {
        "type_slug": "thing",
        "record_id": record_id,
        "change_id": history_of(estate.get(record_id)).items[0].id,
        "started_id": started_id,
        "task_id": list_tasks(admin).items[0].id,
        "upload_id": keep_upload(admin, MARKUP, b"a,b,<b>\n<b>,<b>,<b>\n"),
        "operation": "close",
        "project": "heights",
        "deed": "complete",
        "extension": "csv",
    }


@pytest.fixture
def mail_rows(post, runwell):
    post.connect(sandbox=True, name=MARKUP)
    runwell.publish(on_email(node("email.reply", {"text": MARKUP})) | {"name": MARKUP}, "answers")
    pushed = post.push(email(MARKUP, MARKUP, '"<b>" <a@x.example>', [("<b>.html", b"<b>")]))
    return {
        "mailbox_slug": "inbox",
        "email_id": pushed.email_id,
        "sending_id": post.sendings()[0].id,
        "decision": "discard",
    }


@pytest.fixture
def rows(runwell, client, admin, record_rows, mail_rows):
    """A value for each argument that a route takes. Every name and text holds markup."""
    update_profile(admin, name=MARKUP, language="en", timezone="UTC")
    document = chain(
        set_(summary=MARKUP, **{MARKUP: [MARKUP]}),
        node("fail", {"message": MARKUP}, label=MARKUP),
        trigger={"type": "trigger.webhook"},
        name=MARKUP,
        title=MARKUP,
    )
    document["nodes"]["by_hand"] = node(
        "trigger.manual", {"form": [{"name": "a", "label": MARKUP, "default": MARKUP}]}, next="n1"
    )
    runwell.publish(document)
    sent = client.post(runwell.hook(), data={MARKUP: MARKUP, "f": (BytesIO(b"x"), "<b>.html")})
    fields = [{"name": "a", "label": MARKUP, "default": MARKUP}]
    asks = node("approval", {"title": MARKUP, "details": MARKUP, "fields": fields}, label=MARKUP)
    runwell.publish(loop(asks) | {"name": MARKUP, "title": MARKUP}, "asks")
    runwell.start([MARKUP], "asks")
    runwell.work()
    (approval,) = runwell.pending_approvals()
    runwell.connect("flow", type="basic", host="example.com", username=MARKUP, password="x")
    add_role(admin, "Flow", [])
    add_role(admin, MARKUP, [])
    add_api_token(admin, MARKUP)
    run = runwell.get(sent.json["run_id"])
    return {
        **record_rows,
        **mail_rows,
        "slug": "flow",
        "run_id": run.id,
        "approval_id": approval.id,
        "iteration_id": approval.run_id,
        "event_id": run.event_id,
        "member_id": add_member("grace@example.com", "member").id,
        "token_id": api_tokens(admin)[0].id,
        "number": 1,
        "position": 0,
        "node": "n1",
        "side": "output",
        "change": "deactivate",
        "kind": "bearer",
        "secret": "unknown",
    }


def routes(app, rows, method):
    return [
        (rule, rule.build({name: rows[name] for name in rule.arguments})[1])
        for rule in app.url_map.iter_rules()
        if rule.endpoint.startswith("pages.") and method in rule.methods
    ]


def private(app, rows, method):
    return [(rule, path) for rule, path in routes(app, rows, method) if rule.rule not in PUBLIC]


def names_a_row(rule):
    return rule.arguments - {"kind"}


def refusal_of(rule):
    """An approval or a task does not exist for someone who has no part in it."""
    return 404 if rule.arguments & {"approval_id", "deed"} else 403


def test_every_page_asks_a_stranger_to_sign_in(app, rows, visitor):
    stranger = visitor()
    for method, ask in (("GET", stranger.get), ("POST", stranger.post)):
        assert {ask(path).path for _, path in private(app, rows, method)} == {"/sign-in"}


def test_every_post_needs_the_token_of_its_own_session(app, rows, ada, visitor):
    theirs = visitor().get("/sign-in").text.split('name="csrf_token" value="')[1].split('"')[0]
    for _, path in routes(app, rows, "POST"):
        for data in ({}, {"csrf_token": theirs}):
            answer = ada.client.post(path, data=data)
            assert (answer.status_code, "has expired" in answer.text) == (400, True), path


def test_another_organisations_rows_are_not_found(app, rows, visitor):
    outsider = visitor("admin", "other")
    for method, ask in (("GET", outsider.get), ("POST", outsider.post)):
        for rule, path in private(app, rows, method):
            if names_a_row(rule):
                assert ask(path).status_code == 404, path
            elif method == "GET":
                assert MARKUP not in ask(path).words, path


def test_a_role_with_no_permission_reaches_only_its_profile_and_its_decisions(app, rows, visitor):
    nobody = visitor("flow")
    landing = nobody.get("/")
    assert landing.path == "/activity"
    assert "Nothing to do" in landing.words
    assert "failed in the last" not in landing.words
    for method, ask in (("GET", nobody.get), ("POST", nobody.post)):
        for rule, path in private(app, rows, method):
            if not rule.endpoint.startswith(FOR_EVERY_MEMBER):
                assert ask(path).status_code == refusal_of(rule), path


@pytest.mark.parametrize("database", ["sqlite"])
def test_any_one_permission_gives_pages_that_open_or_refuse(app, rows, admin, visitor):
    for permission in Permission:
        member = visitor(add_role(admin, permission, [permission]).slug)
        for rule, path in private(app, rows, "GET"):
            assert member.get(path).status_code in (200, refusal_of(rule)), (permission, path)


def test_every_page_opens_under_the_policy_and_shows_markup_as_text(app, rows, ada):
    for _, path in private(app, rows, "GET"):
        answer = ada.get(path)
        assert answer.status_code == 200, path
        assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
        assert "<b>" not in answer.text or answer.mimetype in DOWNLOADS, path
    for run_id in (rows["run_id"], rows["iteration_id"]):
        answer = ada.get(f"/runs/{run_id}")
        assert MARKUP in answer.words
        assert "<b>" not in answer.text


@pytest.mark.parametrize(("text", "number"), [("a\0b", 10**30), ("é" * 3000, 10**18 - 1)])
def test_absurd_addresses_are_not_found(app, rows, ada, text, number):
    absurd = {name: number if isinstance(value, int) else text for name, value in rows.items()}
    absurd |= {name: rows[name] for name in WORDS}
    for method, ask in (("GET", ada.get), ("POST", ada.post)):
        for rule, path in routes(app, absurd, method):
            if names_a_row(rule):
                assert ask(path).status_code == 404, path


def test_absurd_arguments_never_break_a_page(rows, ada):
    for value in ("%00", "-1", "9" * 30, "9" * 18, "²", "0.0.0.0"):
        try_in_every_argument(value, rows, ada)


def try_in_every_argument(value, rows, ada):
    for name in ("iterations", "after"):
        assert ada.get(f"/workflows/asks/runs?step=each&{name}={value}").status_code in (200, 400)
    for path in (
        "/activity?cursor",
        "/tasks?cursor",
        "/mail/boxes/inbox?q",
        "/admin/sending?cursor",
        "/mailboxes/consent?state",
        "/notifications?cursor",
        "/record-choices?type=thing&control=q&q",
        f"/records/thing/{rows['record_id']}?runs",
        "/activity/waiting?kind",
        "/activity/signal?key",
        f"/activity/failures/{rows['run_id']}?cause",
    ):
        assert ada.get(f"{path}={value}").status_code in (200, 400)
    for name in ("q", "project", "sort", "sort=a&cursor", "a.contains", "b.eq", "c.eq", "a.near"):
        assert ada.get(f"/records/thing?{name}={value}").status_code in (200, 400, 422)
    for name in ("cursor", "status", "kind", "verdict", "run", "step", "q", "at", "from"):
        for path in (
            "/workflows",
            "/workflows/flow/runs",
            "/workflows/flow/events",
            "/workflows/flow/versions",
            f"/events/{rows['event_id']}/payload",
        ):
            assert ada.get(f"{path}?{name}={value}").status_code in (200, 400, 404)


@pytest.mark.parametrize("filling", [None, "a\0b"])
def test_no_form_breaks_when_it_is_empty_or_holds_nul(app, rows, ada, filling):
    names = "name slug email role password current purpose source revision field-slug field-a key"
    names += " field-c text assignee fields-0-name fields-0-kept mailbox sender subject"
    fields = dict.fromkeys(names.split(), filling) if filling else {}
    for _, path in routes(app, rows, "POST"):
        if not path.endswith(("/sign-out", "/delete")):
            assert ada.post(path, fields | {"starter": "manual"}).status_code < 500, path


def test_a_fragment_says_that_the_sign_in_has_ended(visitor):
    answer = visitor().live("/runs")
    assert (answer.status_code, answer.headers["HX-Retarget"]) == (401, "#alerts")
    assert "Your sign-in has ended" in answer.words


def test_a_webhook_meets_no_session_and_no_hook_of_the_pages(app, runwell, client):
    runwell.publish(chain(trigger={"type": "trigger.webhook"}))
    answer = client.post(runwell.hook(), json={})
    assert answer.status_code == 202
    assert not {"Vary", "Set-Cookie", "Content-Security-Policy"} & set(answer.headers.keys())


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_secure_when_the_address_is(configure, scheme):
    configure(BASE_URL=f"{scheme}://runwell.example")
    cookie = create_app().test_client().get("/sign-in").headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=Lax" in cookie
    assert ("Secure" in cookie) == (scheme == "https")
