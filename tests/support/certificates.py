"""A certificate for 127.0.0.1 alone. A test trusts it with `configure(SSL_CERT_FILE=ca_file())`."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

import trustme


@cache
def _authority():
    return trustme.CA()


@cache
def loopback_certificate():
    return _authority().issue_cert("127.0.0.1")


@cache
def ca_file():
    folder = Path(tempfile.mkdtemp(prefix="runwell-test-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    _authority().cert_pem.write_to_path(folder / "authority.pem")
    return str(folder / "authority.pem")
