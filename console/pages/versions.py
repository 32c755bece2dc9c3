from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from console.pages.access import current_member
from console.pages.addresses import cursor
from console.pages.showing.drawing import draw
from jobs.engine.program import program_of
from jobs.workflows.library import get_version, get_workflow, list_versions

page = Blueprint("versions", __name__, url_prefix="/workflows/<slug>/versions")


@page.get("")
def index(slug: str) -> ResponseReturnValue:
    workflow = get_workflow(current_member(), slug)
    found = list_versions(workflow, cursor())
    return render_template("workflows/versions.html", workflow=workflow, found=found)


@page.get("/<row:number>")
def show(slug: str, number: int) -> ResponseReturnValue:
    workflow = get_workflow(current_member(), slug)
    version = get_version(workflow, number)
    drawing = draw(program_of(version.id).graph)
    return render_template(
        "workflows/version.html", workflow=workflow, version=version, drawing=drawing
    )
