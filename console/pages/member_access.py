"""An admin's view of one member's sessions and tokens."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from console.pages.access import current_member, current_session_id
from console.pages.forms import reporting
from jobs.accounts import sessions
from jobs.accounts.members import get_colleague
from jobs.accounts.tokens import api_tokens, revoke_api_token

page = Blueprint("member_access", __name__, url_prefix="/admin/members/<row:member_id>")


@page.get("")
def show(member_id: int) -> ResponseReturnValue:
    member = get_colleague(current_member(), member_id)
    return render_template(
        "admin/access.html",
        member=member,
        sessions=sessions.sessions_of(member),
        current_id=current_session_id(),
        tokens=api_tokens(member),
    )


@page.post("/sessions/<row:session_id>/end")
def end_session(member_id: int, session_id: int) -> ResponseReturnValue:
    admin = current_member()
    with reporting("That browser is signed out."):
        sessions.end_session(get_colleague(admin, member_id), session_id, by=admin)
    return redirect(url_for(".show", member_id=member_id))


@page.post("/sessions/end")
def end_sessions(member_id: int) -> ResponseReturnValue:
    admin = current_member()
    member = get_colleague(admin, member_id)
    with reporting("Those browsers are signed out."):
        own = current_session_id() if member is admin else None
        sessions.end_sessions(member, by=admin, sparing=own)
    return redirect(url_for(".show", member_id=member_id))


@page.post("/tokens/<row:token_id>/revoke")
def revoke_token(member_id: int, token_id: int) -> ResponseReturnValue:
    admin = current_member()
    with reporting("Token revoked."):
        revoke_api_token(get_colleague(admin, member_id), token_id, by=admin)
    return redirect(url_for(".show", member_id=member_id))
