"""The cipher for what must be read back later. See `jobs.accounts.sealing`."""

import base64
from functools import cache

from cryptography.fernet import Fernet
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF


@cache
def cipher(secret_key: str) -> Fernet:
    # Derived, so that the key which signs sessions is not also the one that encrypts.
    derivation = HKDF(SHA256(), length=32, salt=None, info=b"runwell connections")
    return Fernet(base64.urlsafe_b64encode(derivation.derive(secret_key.encode())))
