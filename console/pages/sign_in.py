"""The ways in and out: a password, the first admin's link, and a link to set a password."""

import re

from flask import Blueprint, flash, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from wtforms import EmailField, PasswordField, StringField

from console.pages.access import begin_session, current_member, public
from console.pages.forms import REQUIRED, Form, marking, new_password, render_forms, submitted
from console.pages.showing.navigation import sections_for
from jobs.accounts.first_admin import claim_account, is_unclaimed
from jobs.accounts.passwords import authenticate, set_password_by_link
from jobs.accounts.tokens import find_link, use_link
from models.token import TokenPurpose

page = Blueprint("sign_in", __name__)

# Browsers read a second slash, a backslash or a control character as the start of another host.
_OWN_PATH = re.compile(r"/(?!/)[\w./?=&%+~-]*", re.ASCII)


class SignInForm(Form):
    email = StringField(
        "Email address",
        REQUIRED,
        render_kw={"autocomplete": "username", "inputmode": "email", "autofocus": True},
    )
    password = PasswordField("Password", REQUIRED, render_kw={"autocomplete": "current-password"})


class PasswordForm(Form):
    password = new_password()


class ClaimForm(Form):
    name = StringField("Your name", render_kw={"autocomplete": "name"})
    email = EmailField("Email address", REQUIRED, render_kw={"autocomplete": "username"})
    password = new_password()


@page.get("/")
def home() -> ResponseReturnValue:
    sections = sections_for(current_member())
    return redirect(url_for(sections[0].endpoint if sections else "pages.profile.show"))


@page.route("/sign-in", methods=["GET", "POST"])
@public
def sign_in() -> ResponseReturnValue:
    form = SignInForm.read()
    if submitted(form):
        with marking(form):
            begin_session(authenticate(**form.data))
            wanted = request.args.get("next", "")
            return redirect(wanted if _OWN_PATH.fullmatch(wanted) else url_for(".home"))
    return render_forms("account/sign_in.html", form=form)


@page.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    session.clear()
    return redirect(url_for(".sign_in"))


@page.get("/welcome/<secret>")
@public
def welcome(secret: str) -> ResponseReturnValue:
    begin_session(use_link(secret, TokenPurpose.SIGN_IN))
    return redirect(url_for(".home"))


@page.route("/set-password/<secret>", methods=["GET", "POST"])
@public
def set_password(secret: str) -> ResponseReturnValue:
    email = find_link(secret, TokenPurpose.SET_PASSWORD).member.email
    form = PasswordForm.read()
    if submitted(form):
        with marking(form):
            begin_session(set_password_by_link(secret, **form.data))
            return redirect(url_for(".home"))
    return render_forms("account/set_password.html", form=form, email=email)


@page.route("/claim", methods=["GET", "POST"])
def claim() -> ResponseReturnValue:
    member, form = current_member(), ClaimForm.read()
    if not is_unclaimed(member):
        return redirect(url_for("pages.profile.show"))
    if submitted(form):
        with marking(form):
            claim_account(member, **form.data)
            begin_session(member)
            flash("Your account is set up.")
            return redirect(url_for(".home"))
    return render_forms("account/claim.html", form=form)
