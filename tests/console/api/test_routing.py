"""What must hold for every route, including those that are added later."""

import json
import re

import pytest
from sqlalchemy import update

from console.api import ROUTES
from jobs.accounts.members import add_member, set_active
from jobs.accounts.roles import add_role, change_role_permissions
from jobs.accounts.sessions import open_session
from jobs.accounts.tokens import api_tokens, one_time_link, revoke_api_token
from jobs.engine.history import files_of, get_run
from jobs.mail.addresses import Recipient
from jobs.mail.outgoing import Letter, enqueue
from jobs.records.editing import create_record
from jobs.records.projects import save_project
from jobs.records.tasks import list_tasks
from jobs.records.templates import publish_template, save_template
from jobs.triggers.email import push_email
from jobs.triggers.external import send_event
from jobs.triggers.manual import start_manually
from jobs.workflows.library import get_workflow
from jobs.workflows.record_types import define_record_type
from models.database import transaction
from models.event import Event
from models.role import Permission
from models.sending import Sending
from models.token import TokenPurpose
from tests.support.driver import chain, node
from tests.support.post import email

DOCUMENT = chain()
DOCUMENT["nodes"]["hook"] = {"type": "trigger.webhook"}

NEEDS = {
    Permission.VIEW_WORKFLOWS: "list_workflows get_workflow list_versions get_version "
    "list_event_types list_templates get_template preview_template",
    Permission.EDIT_WORKFLOWS: "save_workflow copy_workflow",
    Permission.PUBLISH_WORKFLOWS: "publish_workflow delete_workflow pause_workflow resume_workflow "
    "switch_off switch_on requeue_event get_health",
    Permission.START_RUNS: "start_runs",
    Permission.VIEW_RUNS: "list_runs get_run get_step_data list_events get_event download_file "
    "list_held get_replay_preview list_failure_groups list_failures list_waits "
    "download_produced_file",
    Permission.VIEW_RECORDS: "list_record_types get_record_type list_projects list_records "
    "get_record list_changes export_records",
    Permission.EDIT_RECORDS: "create_record update_record import_records perform_operation",
    Permission.DELETE_RECORDS: "delete_record",
    Permission.MANAGE_RECORD_TYPES: "save_record_type delete_record_type save_project "
    "delete_project",
    Permission.SEND_EVENTS: "send_event push_message",
    Permission.MANAGE_TASKS: "change_task",
    Permission.MANAGE_TEMPLATES: "save_template publish_template delete_template",
    Permission.MANAGE_RUNS: "retry_run replay_run cancel_run review_run review_failures "
    "start_held dismiss_held",
    Permission.SEND_SIGNALS: "send_signal",
    Permission.MANAGE_CONNECTIONS: "list_connections save_connection get_connection "
    "delete_connection try_connection",
    Permission.MANAGE_MEMBERS: "list_members invite_member change_member choose_system_mailbox",
    Permission.READ_ALL_MAIL: "list_messages get_email list_thread download_attachment",
    Permission.MANAGE_SENDING: "get_switch stop_sending resume_sending list_sendings get_sending "
    "confirm_arrival send_again discard_sending",
}
# Being asked is what lets a member read and decide an approval. The rest are their own.
FOR_ANYONE = (
    *("list_approvals", "get_approval", "decide"),
    *("list_tasks", "get_task", "list_notifications", "read_notifications", "list_mailboxes"),
)
NOTE = {"name": "Note", "fields": [{"name": "text"}], "operations": [{"name": "file"}]}
QUERIES = {"list_failures": "?cause=n1:failed"}
BODIES = {
    "send_signal": {"key": "paid"},
    "decide": {"approved": True},
    "review_failures": {"cause": "n1:failed", "up_to_id": 1},
    "save_workflow": DOCUMENT,
    "save_connection": {"type": "secret", "secret": "another"},
    "invite_member": {"email": "new@example.com"},
    "change_member": {"role": "builder"},
    "save_record_type": NOTE,
    "save_project": {"name": "Flow"},
    "create_record": {"fields": {}},
    "import_records": "text\nHello\n",
    "send_event": {"type": "ping"},
    "change_task": {"assignee": "grace@example.com"},
    "read_notifications": {"up_to_id": 1},
    "save_template": {"name": "Letter", "text": "Hello"},
    "push_message": email().decode(),
    "choose_system_mailbox": {"mailbox": None},
}


@pytest.fixture
def of_records(runwell, admin):
    """The parts of the paths about records and rules, and those that differ by route."""
    for slug in ("flow", "empty"):
        define_record_type(admin, slug, NOTE)
    save_project(admin, "flow", "Flow")
    save_template(admin, "flow", "Letter", "Hello")
    publish_template(admin, "flow")
    actions = [node("task", {"title": "Read"}), node("document", {"template": "flow"})]
    rule = {"record": "flow", "when": "manual", "actions": actions}
    record_id = create_record(admin, "flow", {})
    runwell.publish({"name": "Rule", "rule": rule}, "rule")
    [run_id] = start_manually(admin, get_workflow(admin, "rule"), [{}], record_id)
    runwell.work()
    event_id = send_event(admin, "ping").event_id
    with transaction() as connection:
        connection.execute(update(Event).filter_by(id=event_id).values(status="failed"))
    task_id, file_id = list_tasks(admin).items[0].id, files_of(get_run(admin, run_id))[0].id
    return {"record_id": record_id, "name": "file", "task_id": task_id, "file_id": file_id}, {
        "switch_off": {"slug": "rule"},
        "delete_record_type": {"slug": "empty"},
        "requeue_event": {"event_id": event_id},
        "download_produced_file": {"run_id": run_id},
    }


@pytest.fixture
def of_mail(post, admin):
    """Likewise, about mail."""
    mailbox = post.connect()
    email_id = push_email(admin, "inbox", email(files=[("a.txt", b"a")])).email_id
    letter = Letter(to=[Recipient("bob@example.com")], subject="Hi", text="Hello")
    with transaction() as connection:
        first, second = enqueue(mailbox, letter), enqueue(mailbox, letter)
        connection.execute(update(Sending).values(status="unknown"))
    return {"email_id": email_id, "sending_id": first}, {
        **{name: {"slug": "inbox"} for name in ("push_message", "list_messages", "try_connection")},
        "confirm_arrival": {"sending_id": second},
    }


@pytest.fixture
def request_for(runwell, client, of_records, of_mail):
    """A request that the admin could make of a route, about rows that exist."""
    runwell.publish(DOCUMENT)
    runwell.connect("flow", type="secret", secret="hush")
    received = client.post(runwell.hook(), data=b"\xff", content_type="image/png").json
    existing = {"slug": "flow", "node": "hook", "number": 1, "position": 0, **received}
    existing |= of_records[0] | of_mail[0]
    by_route = of_records[1] | of_mail[1]
    existing["member_id"] = add_member("grace@example.com", "member").id
    runwell.publish(chain(node("fail")), "fails")
    runwell.publish(chain(node("approval", {"title": "Go?"})), "asks")
    runs = {"retry_run": runwell.start(slug="fails"), "cancel_run": runwell.start(slug="asks")}
    runwell.work()
    runwell.start(slug="asks")
    runwell.work()
    existing["approval_id"] = runwell.pending_approvals()[-1].id

    def build(route, **instead):
        values = existing | {"run_id": runs.get(route.name, existing["run_id"])}
        values |= by_route.get(route.name, {}) | instead
        path = re.sub(r"<(?:id:)?(\w+)>", lambda part: str(values[part[1]]), route.path)
        return route.method, path + QUERIES.get(route.name, ""), BODIES.get(route.name)

    return build


def test_every_route_answers_an_admin(api, request_for):
    for route in sorted(ROUTES, key=lambda route: route.method == "DELETE"):
        assert api(*request_for(route))[0] == route.status, route.name


def test_every_route_needs_a_token(client, request_for):
    for route in ROUTES:
        method, path, body = request_for(route)
        for headers in ({}, {"Authorization": "Bearer rw_wrong"}, {"Authorization": "Bearer"}):
            answer = client.open(f"/api/v1{path}", method=method, json=body, headers=headers)
            assert (answer.status_code, answer.json["error"]["code"]) == (401, "unauthenticated")
            assert answer.headers["WWW-Authenticate"] == "Bearer"


def test_every_route_checks_its_permission(api, admin, request_for):
    needed = {name: permission for permission, names in NEEDS.items() for name in names.split()}
    add_role(admin, "Almost", [])
    almost = api.as_member(add_member("almost@example.com", "almost"))
    for route in [route for route in ROUTES if route.name not in FOR_ANYONE]:
        change_role_permissions(admin, "almost", set(Permission) - {needed[route.name]})
        status, _, message = almost.refusal(*request_for(route))
        named = "mailbox.inbox" if needed[route.name] == "mail.read" else needed[route.name]
        assert status == 403 and named in message, route.name


def test_no_route_shows_or_changes_another_organisations_rows(api, request_for):
    outsider = api.as_member(add_member("eve@example.org", "admin", "other"))
    lists = ("/workflows", "/runs", "/events", "/connections", "/members", "/waits", "/approvals")
    lists += ("/record-types", "/records/flow", "/projects", "/tasks", "/templates")
    lists += ("/mailboxes", "/mailboxes/inbox/messages", "/sending", "/sendings")
    before = [api.get(path) for path in lists]
    adding = ("save", "invite", "send_event")
    for route in sorted(ROUTES, key=lambda route: route.name.startswith(adding)):
        status, answer = outsider(*request_for(route))
        if route.name.startswith(adding):
            assert status == route.status  # one of their own, under the same slug
        elif route.name == "send_signal":
            assert answer == {"count": 0}
        elif route.name == "read_notifications":
            assert answer == {"unread": 0}
        elif route.name == "get_health":
            assert not any([*answer["events"].values(), *answer["runs"].values()])
        elif route.name == "choose_system_mailbox":
            assert status == route.status
        elif route.name in ("get_switch", "stop_sending", "resume_sending"):
            assert answer["unsent"] == 0
        elif "<" in route.path:
            assert status == 404, route.name
        else:
            own = ["eve@example.org"] if route.name == "list_members" else []
            assert [item.get("email") for item in answer["items"]] == own, route.name
    assert [api.get(path) for path in lists] == before


@pytest.mark.parametrize("odd", ["%00", "%ED%A0%80", "9" * 18, "9" * 19, "9" * 5000, "-1", "²"])
def test_an_odd_path_is_refused(api, request_for, odd):
    for route in ROUTES:
        for part in re.findall(r"(\w+)>", route.path):
            if not (route.method == "PUT" and odd.isascii() and odd.isdigit() and len(odd) < 80):
                assert api.refusal(*request_for(route, **{part: odd}))[0] in (404, 422), route.name


def test_an_odd_query_or_body_never_fails_the_server(api, request_for):
    for odd in ("%00", "%ED%A0%80", "9" * 19, "9" * 5000, "²"):
        for name in ("workflow", "status", "parent", "search", "limit", "cursor", odd):
            assert api("GET", f"/runs?{name}={odd}")[0] in (200, 404, 422)
        assert api("GET", f"/workflows?search={odd}")[0] in (200, 422)
        assert api("PUT", f"/workflows/flow?revision={odd}", DOCUMENT)[0] in (409, 422)
    for route in ROUTES:
        method, path, good = request_for(route)
        good = good if isinstance(good, dict) else {}
        keys = getattr(route.types.get("body"), "model_fields", ["name", "type", "secret"])
        for odd in ('"\\u0000"', '"\\ud800@x"', "9" * 30, "1e999", "[]", "null"):
            spoilt = (json.dumps(good | {key: "?"}).replace('"?"', odd) for key in keys)
            for body in (odd, *spoilt):
                assert "body" not in route.types or api(method, path, body)[0] < 500


def test_a_parameter_that_a_route_does_not_take_is_refused(api, request_for):
    for route in ROUTES:
        method, path, body = request_for(route)
        status, _, message = api.refusal(method, f"{path}{'&' if '?' in path else '?'}test=1", body)
        assert status == 422 and "Unknown parameter 'test'" in message


def test_a_revoked_token_or_a_deactivated_members_is_refused(api, admin):
    grace = add_member("grace@example.com", "member")
    hers = api.as_member(grace)
    assert hers("GET", "/runs")[0] == api("GET", "/runs")[0] == 200
    set_active(admin, grace.id, False)
    revoke_api_token(admin, api_tokens(admin)[0].id, by=admin)
    assert hers("GET", "/runs")[0] == api("GET", "/runs")[0] == 401


def test_neither_a_session_nor_a_sign_in_link_is_a_token(client, admin):
    secret = one_time_link(admin, TokenPurpose.SIGN_IN).rpartition("/")[2]
    with client.session_transaction() as session:
        session["_user_id"] = signed_in = open_session(admin, "Firefox")
    assert client.get("/runs").status_code == 200
    for headers in ({}, *({"Authorization": f"Bearer {each}"} for each in (secret, signed_in))):
        assert client.get("/api/v1/runs", headers=headers).status_code == 401
