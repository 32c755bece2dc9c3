"""Sends a request and follows its redirects, within one deadline. Each failure is a StepError."""

import http.client
import socket
import ssl
import time
from contextlib import closing, suppress
from datetime import timedelta

from urllib3.exceptions import DecodeError, HTTPError, ReadTimeoutError

from jobs.connectors.http.channels import Channel
from jobs.connectors.http.messages import Request, Response
from jobs.connectors.http.pool import pool
from jobs.connectors.http.redirects import next_request
from jobs.connectors.http.urls import origin_of, shown
from jobs.flow.failures import PermanentError, StepError, TemporaryError, UnsentError
from models.settings import MAX_BODY_BYTES

# Real chains are one or two long; more than this is a loop.
MAX_REDIRECTS = 5

_HUNG_UP = (ConnectionError, ssl.SSLEOFError, ssl.SSLZeroReturnError)
_TIMEOUT_HINT = "If the service is just slow, raise the step's timeout."


class _NoAnswer(TemporaryError):
    """The server hung up without answering, as it does when it closes an idle channel."""


def send(request: Request, timeout: timedelta) -> Response:
    """The final answer, whatever its status."""
    deadline = time.monotonic() + timeout.total_seconds()
    hop = request
    for redirects in range(MAX_REDIRECTS + 1):
        response = _exchange(hop, deadline, sent_before=redirects > 0)
        if not request.follows_redirects or (following := next_request(response)) is None:
            return response
        hop = following
    raise PermanentError(
        "too_many_redirects",
        f"{shown(request.url)} redirects more than {MAX_REDIRECTS} times.",
        hint="Use the URL at which the redirects end.",
    )


def _exchange(request: Request, deadline: float, *, sent_before: bool) -> Response:
    headers = request.wire_headers()
    # A server may close an idle channel just as it is used, and nobody can tell whether it read
    # the request. So one that must not be repeated always gets a new channel.
    if request.repeatable and (idle := pool.take(origin_of(request.url))):
        with suppress(_NoAnswer):
            return _converse(idle, request, headers, deadline)
        sent_before = True
    try:
        channel = Channel(origin_of(request.url), deadline)
    except OSError as error:
        raise _unreachable(request, error, TemporaryError if sent_before else UnsentError) from None
    return _converse(channel, request, headers, deadline)


def _converse(
    channel: Channel, request: Request, headers: dict[str, str], deadline: float
) -> Response:
    try:
        channel.finish_by(deadline)
        # A server that turns a large body down early hangs up, but has said why.
        with suppress(*_HUNG_UP):
            target = request.url.request_uri
            channel.request(request.method, target, request.body, headers, preload_content=False)
        response = _read_answer(channel, request)
    except (OSError, HTTPError, http.client.HTTPException, ValueError) as error:
        channel.close()
        raise _broken(request, error) from None
    except BaseException:
        channel.close()
        raise
    pool.keep(channel)
    return response


def _read_answer(channel: Channel, request: Request) -> Response:
    with closing(channel.getresponse()) as answer:
        content = bytearray()
        for piece in answer.stream():  # decompressed a piece at a time
            content += piece
            if len(content) > MAX_BODY_BYTES:
                raise PermanentError(
                    "response_too_large",
                    f"{request.url.netloc} answered {answer.status} "
                    f"with more than {MAX_BODY_BYTES // 2**20} MB.",
                    hint="Ask for less at a time, with a filter or a page size.",
                )
    headers = {name.lower(): value for name, value in answer.headers.itermerged()}
    return Response(request, answer.status, headers, bytes(content))


def _unreachable(request: Request, error: OSError, failure: type[TemporaryError]) -> StepError:
    host = request.url.netloc
    if isinstance(error, ssl.SSLCertVerificationError):
        return PermanentError(
            "bad_certificate",
            f"The certificate of {host} cannot be trusted: {error.verify_message.rstrip('.')}.",
            hint="Renew or correct it. For a private authority, set SSL_CERT_FILE on the workers.",
        )
    if isinstance(error, socket.gaierror):
        message = f"The name {request.url.host} could not be resolved."
        return failure("unknown_host", message, hint="Check the URL's spelling.")
    if isinstance(error, TimeoutError):
        message = f"{host} could not be reached in time."
        return failure("timeout", message, hint="Check that no firewall stands in the way.")
    if isinstance(error, ssl.SSLError):
        message = f"No secure connection to {host} could be agreed ({error.reason})."
        return failure("tls_failed", message, hint="Check that this port speaks HTTPS.")
    message = f"{host} could not be reached: {error.strerror}."
    return failure("connection_failed", message, hint="Check the port, and that the service is up.")


def _broken(request: Request, error: Exception) -> TemporaryError:
    """In our own words: the library's quote the server, cut short, where a secret may be."""
    host = request.url.netloc
    if isinstance(error, TimeoutError | ReadTimeoutError):
        message = f"{host} did not finish answering in time."
        return TemporaryError("timeout", message, hint=_TIMEOUT_HINT)
    if isinstance(error, _HUNG_UP):
        return _NoAnswer("connection_lost", f"{host} closed the connection without answering.")
    if isinstance(error, DecodeError):
        return TemporaryError("bad_response", f"The answer of {host} could not be decompressed.")
    return TemporaryError("bad_response", f"The answer of {host} was cut short, or is not HTTP.")
