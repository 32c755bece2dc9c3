from collections import Counter

from flask import Blueprint, flash, redirect, url_for
from flask.typing import ResponseReturnValue
from wtforms import SelectMultipleField, StringField

from console.pages.access import current_member
from console.pages.forms import REQUIRED, Form, marking, render_forms, reporting, submitted
from console.pages.showing.looks import choices
from jobs.accounts.members import members_of
from jobs.accounts.permissions import require
from jobs.accounts.roles import (
    add_role,
    change_role_permissions,
    get_custom_role,
    remove_role,
    roles_of,
)
from models.role import Permission

page = Blueprint("roles", __name__, url_prefix="/admin/roles")


class PermissionsForm(Form):
    permissions = SelectMultipleField("Permissions", choices=choices(Permission), coerce=Permission)


class RoleForm(PermissionsForm):
    name = StringField("Name", REQUIRED, render_kw={"placeholder": "Auditor", "maxlength": 60})


@page.get("")
def index() -> ResponseReturnValue:
    admin = current_member()
    holders = Counter(member.role for member in members_of(admin))
    roles = roles_of(admin.organisation_id).values()
    return render_forms("admin/roles.html", roles=roles, holders=holders, permissions=Permission)


@page.route("/new", methods=["GET", "POST"])
def new() -> ResponseReturnValue:
    require(current_member(), Permission.MANAGE_MEMBERS)
    form = RoleForm.read()
    if submitted(form):
        with marking(form):
            add_role(current_member(), **form.data)
            flash("Role added.")
            return redirect(url_for(".index"))
    return render_forms("admin/role.html", form=form, role=None)


@page.route("/<slug>/edit", methods=["GET", "POST"])
def edit(slug: str) -> ResponseReturnValue:
    role = get_custom_role(current_member(), slug)
    form = PermissionsForm.read(permissions=[p for p in Permission if p in role.permissions])
    if submitted(form):
        change_role_permissions(current_member(), slug, **form.data)
        flash("Role saved.")
        return redirect(url_for(".index"))
    return render_forms("admin/role.html", form=form, role=role)


@page.post("/<slug>/delete")
def delete(slug: str) -> ResponseReturnValue:
    with reporting("Role deleted."):
        remove_role(current_member(), slug)
    return redirect(url_for(".index"))
