"""Turns what is stored into what templates show."""

from flask import Flask
from flask_wtf.csrf import generate_csrf
from jinja2 import StrictUndefined

from console.pages.access import current_member
from console.pages.addresses import here
from console.pages.assets import asset_url
from console.pages.showing import formats
from console.pages.showing.looks import look
from console.pages.showing.navigation import sections_for
from jobs.accounts.first_admin import is_unclaimed
from jobs.triggers.manual import manual_trigger
from jobs.workflows.drafts import has_unpublished_changes
from models.role import Permission


def register(app: Flask) -> None:
    jinja = app.jinja_env
    jinja.undefined = StrictUndefined
    jinja.trim_blocks = jinja.lstrip_blocks = True
    jinja.globals.update(
        asset_url=asset_url,
        can=lambda permission: current_member().can(Permission(permission)),
        csrf_token=generate_csrf,
        current_member=current_member,
        has_unpublished_changes=has_unpublished_changes,
        here=here,
        is_unclaimed=is_unclaimed,
        manual_trigger=manual_trigger,
        sections_for=sections_for,
    )
    jinja.filters.update(
        counted=formats.counted,
        duration=formats.duration,
        exact=formats.exact,
        look=look,
        relative=formats.relative,
    )
