"""libcurl's failures in Runwell's classes and words. Its own may quote a secret."""

import os
import re

import pycurl

from jobs.connectors.http.messages import Request
from jobs.connectors.http.statuses import after_effect
from jobs.connectors.http.transfer import Transfer
from jobs.flow.failures import PermanentError, StepError, TemporaryError, UnsentError
from models.settings import MAX_BODY_BYTES

# A transfer is aborted by its callback when libcurl would send it again, or its time is up.
_HUNG_UP = {
    pycurl.E_GOT_NOTHING,
    pycurl.E_SEND_ERROR,
    pycurl.E_RECV_ERROR,
    pycurl.E_ABORTED_BY_CALLBACK,
    pycurl.E_COULDNT_CONNECT,
    pycurl.E_SSL_CONNECT_ERROR,
}
_UNTRUSTED = {pycurl.E_PEER_FAILED_VERIFICATION, pycurl.E_SSL_CACERT_BADFILE}
_CERTIFICATE_HINT = (
    "Renew or correct it. For a private authority, set SSL_CERT_FILE on the workers."
)
_PROXY_HINT = "Check HTTPS_PROXY and NO_PROXY, and that the proxy allows CONNECT to an IP address."


def unresolved(request: Request, error: OSError) -> StepError:
    if isinstance(error, TimeoutError):
        return _not_reached_in_time(request.url.netloc)
    message = f"The name {request.url.host} could not be resolved."
    return UnsentError("unknown_host", message, hint="Check the URL's spelling.")


def failure_of(transfer: Transfer, code: int, said: str) -> StepError:
    if not transfer.has_left:
        return _unsent(transfer, code, said)
    failure = _unanswered(transfer, code)
    return after_effect(transfer.request, failure) if 200 <= transfer.status < 300 else failure


def _unsent(transfer: Transfer, code: int, said: str) -> StepError:
    host, curl = transfer.request.url.netloc, transfer.handle.curl
    if code in (pycurl.E_OPERATION_TIMEDOUT, pycurl.E_ABORTED_BY_CALLBACK):
        return _not_reached_in_time(host)
    if code in _UNTRUSTED:
        message = f"The certificate of {host} cannot be trusted: {_tls_cause(said)}."
        return PermanentError("bad_certificate", message, hint=_CERTIFICATE_HINT)
    if code == pycurl.E_SSL_CONNECT_ERROR:
        message = f"No secure connection to {host} could be agreed ({_tls_cause(said)})."
        return UnsentError("tls_failed", message, hint="Check that this port speaks HTTPS.")
    if code == pycurl.E_URL_MALFORMAT:
        return PermanentError("bad_url", f"The URL on {host} is malformed, or too long.")
    number = curl.getinfo(pycurl.OS_ERRNO)
    cause = os.strerror(number) if number else pycurl.easy_strerror(code)
    if transfer.handle.uses_proxy:
        status = curl.getinfo(pycurl.HTTP_CONNECTCODE)
        cause = f"it answered {status}" if status >= 300 else cause
        message = f"{host} could not be reached through the proxy: {cause}."
        return UnsentError("connection_failed", message, hint=_PROXY_HINT)
    hint = "Check the port, and that the service is up."
    return UnsentError("connection_failed", f"{host} could not be reached: {cause}.", hint=hint)


def _unanswered(transfer: Transfer, code: int) -> StepError:
    host = transfer.request.url.netloc
    if transfer.size > MAX_BODY_BYTES:
        return PermanentError(
            "response_too_large",
            f"{host} answered {transfer.status} with more than {MAX_BODY_BYTES // 2**20} MB.",
            hint="Ask for less at a time, with a filter or a page size.",
        )
    if code == pycurl.E_OPERATION_TIMEDOUT:
        hint = "If the service is just slow, raise the step's timeout."
        return TemporaryError("timeout", f"{host} did not finish answering in time.", hint=hint)
    if code in _HUNG_UP and not transfer.status:
        return TemporaryError("connection_lost", f"{host} closed the connection without answering.")
    if code == pycurl.E_BAD_CONTENT_ENCODING:
        label = transfer.headers().get("content-encoding", "")
        named = f" as '{label}'" if re.fullmatch(r"[\w, -]{1,20}", label) else ""
        message = f"The answer of {host} could not be decompressed{named}."
        hint = "Runwell reads gzip, deflate, br and zstd. Leave out your own Accept-Encoding."
        return TemporaryError("bad_response", message, hint=hint)
    return TemporaryError("bad_response", f"The answer of {host} was cut short, or is not HTTP.")


def _not_reached_in_time(host: str) -> StepError:
    hint = "Check that no firewall stands in the way."
    return UnsentError("timeout", f"{host} could not be reached in time.", hint=hint)


def _tls_cause(said: str) -> str:
    """OpenSSL's reason, which comes last. Nothing of the request has been sent for it to quote."""
    return said.rpartition(":")[2].strip(" .")
