"""Who is asking. Every page needs a signed-in member, and every POST its CSRF token."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

from flask import Flask, current_app, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import LoginManager, current_user, login_user
from flask_wtf.csrf import validate_csrf
from wtforms import ValidationError

from console.pages.addresses import here, htmx
from console.pages.errors import error_page
from console.pages.headers import served_over_https
from jobs.accounts.members import member_with_session_key
from models.database import transaction
from models.member import Member, new_session_key
from models.settings import MAX_BODY_BYTES

View = TypeVar("View", bound=Callable[..., ResponseReturnValue])

# Ample for an address and a password, which is all that a stranger has to send.
_STRANGER_BYTES = 64 * 1024

_public_views: set[object] = set()


@dataclass(frozen=True, slots=True)
class _Login:
    """A member, as Flask-Login wants one."""

    member: Member
    is_active = is_authenticated = True

    def get_id(self) -> str:
        return self.member.session_key


def register(app: Flask) -> None:
    app.config.update(
        SESSION_COOKIE_NAME="runwell_session",
        SESSION_COOKIE_HTTPONLY=True,
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=served_over_https(),
        PERMANENT_SESSION_LIFETIME=timedelta(days=30),
        # Otherwise a poll that is under way would put the cookie back after signing out.
        SESSION_REFRESH_EACH_REQUEST=False,
        WTF_CSRF_TIME_LIMIT=None,  # an editor stays open for days
    )
    logins = LoginManager()
    logins.session_protection = None
    logins.user_loader(_load)
    # `init_app` would add a hook for "remember me" to every request, webhooks included.
    app.login_manager = logins  # type: ignore[attr-defined]


def public(view: View) -> View:
    """Opens a page to someone who is not signed in."""
    _public_views.add(view)
    return view


def guard() -> ResponseReturnValue | None:
    is_public = current_app.view_functions[request.endpoint or ""] in _public_views
    if not (is_public or current_user.is_authenticated):
        if htmx():
            return error_page(401, "Your sign-in has ended. Nothing on this page is lost.")
        wanted = here() if request.method == "GET" and request.path != "/" else None
        return redirect(url_for("pages.sign_in.sign_in", next=wanted))
    limit = _STRANGER_BYTES if is_public else MAX_BODY_BYTES
    request.max_content_length = request.max_form_memory_size = limit
    if request.method not in ("GET", "HEAD", "OPTIONS"):
        try:
            validate_csrf(request.form.get("csrf_token"))
        except ValidationError:
            return error_page(400, "This form has expired. Reload the page, then try again.")
    return None


def current_member() -> Member:
    member: Member = current_user.member
    return member


def begin_session(member: Member) -> None:
    session.permanent = True
    login_user(_Login(member))


def end_sessions(member: Member) -> None:
    """All of the member's, since they share one key. A copy of the cookie is then worthless."""
    with transaction():
        member.session_key = new_session_key()
    session.clear()


def _load(session_key: str) -> _Login | None:
    member = member_with_session_key(session_key)
    return _Login(member) if member else None
