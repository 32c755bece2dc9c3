"""What a person sees when a request fails. It never asks the database, which may be away."""

from flask import Response, make_response, render_template

from console.pages.addresses import htmx
from console.pages.headers import secure

_HEADINGS = {
    401: "You are signed out",
    403: "You do not have access",
    404: "Nothing here",
    500: "Something went wrong",
    503: "Runwell is unavailable",
}
# The page stays as it is, with whatever was typed, and shows the message on top.
_AS_AN_ALERT = {
    "HX-Retarget": "#alerts",
    "HX-Reswap": "innerHTML",
    "HX-Reselect": ".toast",
    "HX-Push-Url": "false",
}


def error_page(status: int, message: str, heading: str | None = None) -> Response:
    template, headers = ("alert.html", _AS_AN_ALERT) if htmx() else ("error.html", {})
    heading = heading or _HEADINGS.get(status, "That did not work")
    html = render_template(template, status=status, heading=heading, message=message)
    return secure(make_response(html, status, headers))


def gone_page(what: str, number: int) -> Response:
    """For a link that outlived its run or event, in an email, an alert or a bookmark."""
    message = (
        f"If a link brought you here, the {what} has been deleted since. Runwell clears out old "
        f"{what}s each night. The records, tasks and emails that came of it stay."
    )
    return error_page(404, message, f"{what.capitalize()} {number} is not here")
