"""These tests find the routes by themselves, so one that is added later meets the same rules."""

import re
import socket

import pytest
from sqlalchemy import event

from jobs.accounts.members import add_member
from jobs.accounts.roles import add_role
from jobs.accounts.sessions import open_session
from jobs.accounts.tokens import add_api_token, member_with_api_token
from models.database import db
from tests.support.world import furnish

_WRITE = re.compile(r"\b(?:INSERT INTO|DELETE FROM|(?<!FOR )(?<!KEY )(?<!DO )UPDATE) (\w+)")


class Caller:
    """Comes to pages with a session and its CSRF token, and to the API with a token."""

    def __init__(self, client, written, member=None):
        self.client, self._written = type(client)(client.application, use_cookies=True), written
        self.csrf = re.search(r'"csrf_token" value="(.+?)"', self.client.get("/sign-in").text)[1]
        self.member, self.token = member, member and add_api_token(member)
        if member:
            member_with_api_token(self.token)  # its first use is written down
            with self.client.session_transaction() as session:
                session["_user_id"] = open_session(member, "A test")

    def __call__(self, call, **fields):
        """Follows a GET's redirects. Adds `wrote`, the tables to which the request wrote."""
        if call.is_api:
            bearer = {"Authorization": f"Bearer {self.token}"} if self.token else {}
            options = {"data": call.body, "headers": bearer}
        else:
            options = {"data": {"csrf_token": self.csrf, **fields}} if call.method != "GET" else {}
        self._written.clear()
        answer = self.client.open(call.path, method=call.method, buffered=True, **options)
        while call.method == "GET" and answer.location:
            answer = self.client.get(answer.location, buffered=True)
        answer.wrote, answer.shown = set(self._written), answer.data.decode(errors="replace")
        return answer


@pytest.fixture(autouse=True)
def _calls_nowhere(app, monkeypatch):
    """A route such as a connection's Test must not leave this process."""

    def refuse(*arguments, **options):
        raise OSError("these tests open no connection")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)


@pytest.fixture
def world(admin, client):
    return furnish(admin, client)


@pytest.fixture
def caller(app, admin, client):
    """Takes a member, or the permissions for a new one. With neither, it is a stranger."""
    written = set()

    def note(connection, cursor, sql, *_):
        written.update(_WRITE.findall(sql))

    def new(member=None, *, holding=None):
        if holding is not None:
            role = add_role(admin, f"Role {len(made)}", holding).slug
            member = add_member(f"{role}@default.example", role)
        made.append(Caller(client, written, member))
        return made[-1]

    made = []
    event.listen(db.engine, "before_cursor_execute", note)
    yield new
    event.remove(db.engine, "before_cursor_execute", note)
