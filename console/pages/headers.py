from flask import Response

from models.settings import settings

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # a one-time link is a secret in an address
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def served_over_https() -> bool:
    return settings().public_url.startswith("https://")


def secure(response: Response) -> Response:
    response.headers["Cache-Control"] = "no-store"  # pages show payloads, and one-time secrets
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)  # an email's frame brings its own policy
    if served_over_https():
        response.headers["Strict-Transport-Security"] = "max-age=31536000"
    return response
