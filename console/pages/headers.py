from flask import Response, request

from models.settings import settings

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# Should a browser show a download after all, it runs nothing and is not of our origin.
_POLICY_OF_FILES = "default-src 'none'; frame-ancestors 'none'; sandbox"
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # a one-time link is a secret in an address
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def served_over_https() -> bool:
    return request.is_secure or settings().public_url.startswith("https://")


def secure(response: Response) -> Response:
    response.headers["Cache-Control"] = "no-store"  # pages show payloads, and one-time secrets
    if "Content-Disposition" in response.headers:
        response.headers["Content-Security-Policy"] = _POLICY_OF_FILES
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)  # an email's frame brings its own policy
    if served_over_https():
        response.headers["Strict-Transport-Security"] = "max-age=31536000"
    return response
