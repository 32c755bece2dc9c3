"""OAuth: to the provider's consent page, and back."""

from hmac import compare_digest
from secrets import token_urlsafe

from flask import Blueprint, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from werkzeug.urls import iri_to_uri

from console.pages.access import current_member
from console.pages.forms import reporting
from jobs.accounts.permissions import require
from jobs.flow.failures import StepError
from jobs.mail.signing_in import consent_address, finish_consent
from jobs.refusals import Conflict
from models.role import Permission

page = Blueprint("consent", __name__, url_prefix="/mailboxes")

# A flashed message travels in the cookie, which holds 4 KB.
_LONGEST_REASON = 300


@page.post("/<mailbox_slug>/sign-in")
def begin(mailbox_slug: str) -> ResponseReturnValue:
    """`form-action 'self'` forbids a redirect to the provider, so a page moves on by itself."""
    state, verifier = token_urlsafe(), token_urlsafe(48)
    try:
        address = iri_to_uri(consent_address(current_member(), mailbox_slug, state, verifier))
    except (Conflict, StepError) as refusal:
        flash(refusal.message, "bad")
        return _back(mailbox_slug)
    session["consent"] = {"mailbox": mailbox_slug, "state": state, "verifier": verifier}
    return render_template("mail/consent.html", address=address), {"Refresh": f"0; url={address}"}


@page.get("/consent")
def finish() -> ResponseReturnValue:
    member, asked, answer = current_member(), session.get("consent"), request.args
    require(member, Permission.MANAGE_CONNECTIONS)
    if not (asked and compare_digest(asked["state"].encode(), answer.get("state", "").encode())):
        flash("That sign-in was not begun here, or is over. Press Sign in on the mailbox.", "bad")
        return redirect(url_for("pages.connections.index"))
    del session["consent"]
    if code := answer.get("code"):
        with reporting("The mailbox is signed in."):
            finish_consent(member, asked["mailbox"], code, asked["verifier"])
    else:
        reason = answer.get("error_description") or answer.get("error") or "no reason was given"
        flash(f"The provider gave no consent: {reason[:_LONGEST_REASON]}", "bad")
    return _back(asked["mailbox"])


def _back(slug: str) -> ResponseReturnValue:
    return redirect(url_for("pages.mailboxes.edit", mailbox_slug=slug))
