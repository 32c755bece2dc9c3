"""The console's pages. Their hooks hang on one blueprint, so webhooks and the API meet none."""

from flask import Blueprint, Flask
from htmx_flask import Htmx

from console.pages import (
    access,
    activity,
    approvals,
    assets,
    connections,
    editor,
    events,
    mail,
    members,
    outbox,
    pausing,
    profile,
    records,
    recovery,
    roles,
    runs,
    showing,
    sign_in,
    signals,
    start_run,
    step_data,
    versions,
    workflow_settings,
    workflows,
)
from console.pages.addresses import RowId
from console.pages.headers import secure
from console.pages.rules import form as rule_form

_PAGES = (
    activity,
    approvals,
    connections,
    editor,
    events,
    members,
    outbox,
    pausing,
    profile,
    recovery,
    roles,
    rule_form,
    runs,
    sign_in,
    signals,
    start_run,
    step_data,
    versions,
    workflow_settings,
    workflows,
    *mail.PAGES,
    *records.PAGES,
)


def register(app: Flask) -> None:
    Htmx(app)
    access.register(app)
    showing.register(app)
    app.url_map.converters["row"] = RowId
    pages = Blueprint("pages", __name__)
    pages.before_request(access.guard)
    pages.after_request(secure)
    for module in _PAGES:
        pages.register_blueprint(module.page)
    app.register_blueprint(pages)
    app.register_blueprint(assets.files)
