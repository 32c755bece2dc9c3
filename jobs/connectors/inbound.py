from werkzeug import Request
from werkzeug.exceptions import RequestEntityTooLarge

from jobs.refusals import TooLarge
from models.settings import MAX_BODY_BYTES


def body_of(request: Request) -> bytes:
    """The whole body, or `TooLarge`."""
    # Werkzeug cuts a chunked body off silently at its limit, so that limit is one byte more.
    request.max_content_length = MAX_BODY_BYTES + 1
    try:
        body = request.get_data(cache=False)
        if len(body) <= MAX_BODY_BYTES:
            return body
    except RequestEntityTooLarge:
        pass
    raise TooLarge("too_large", f"The body is above the limit of {MAX_BODY_BYTES >> 20} MB.")
