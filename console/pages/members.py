from typing import Any

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue
from wtforms import EmailField, SelectChoice, SelectField

from console.pages.access import current_member
from console.pages.forms import REQUIRED, Form, marking, render_forms, reporting, submitted
from jobs.accounts.members import assign_role, invite, members_of, password_link, set_active
from jobs.accounts.roles import roles_of
from jobs.accounts.tokens import LINK_LIFETIME
from jobs.mail.system import mail_password_link

page = Blueprint("members", __name__, url_prefix="/admin/members")


def _role_choices() -> list[SelectChoice]:
    roles = roles_of(current_member().organisation_id).values()
    return [SelectChoice(role.slug, role.name) for role in roles]


class InviteForm(Form):
    email = EmailField("Email address", REQUIRED, render_kw={"placeholder": "name@example.com"})
    role = SelectField("Role", choices=_role_choices, default="member")


@page.route("", methods=["GET", "POST"])
def index() -> ResponseReturnValue:
    form = InviteForm.read()
    if submitted(form):
        with marking(form):
            link = invite(current_member(), **form.data)
            return _hand_over(link, form.data["email"])
    return _render(form)


@page.post("/<row:member_id>/password-link")
def new_link(member_id: int) -> ResponseReturnValue:
    link = password_link(current_member(), member_id)
    email = next(each.email for each in members_of(current_member()) if each.id == member_id)
    return _hand_over(link, email)


@page.post("/<row:member_id>/role")
def role(member_id: int) -> ResponseReturnValue:
    with reporting("Role changed."):
        assign_role(current_member(), member_id, request.form.get("role", ""))
    return _back(member_id)


@page.post("/<row:member_id>/<any(deactivate, reactivate):change>")
def activity(member_id: int, change: str) -> ResponseReturnValue:
    with reporting(f"Member {change}d."):
        set_active(current_member(), member_id, change == "reactivate")
    return _back(member_id)


def _back(changed_id: int) -> ResponseReturnValue:
    """An admin who has changed their own account may no longer be let in here."""
    is_own = changed_id == current_member().id
    return redirect(url_for("pages.sign_in.home" if is_own else ".index"))


def _hand_over(link: str, email: str) -> ResponseReturnValue:
    return _render(InviteForm(), link=link, link_for=email, mailed=mail_password_link(email, link))


def _render(form: InviteForm, **link: Any) -> ResponseReturnValue:
    members = members_of(current_member())
    return render_forms(
        "admin/members.html", form=form, members=members, link_days=LINK_LIFETIME.days, **link
    )
