"""Encrypts what is stored of a secret."""

import base64
from functools import cache

from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from jobs.flow.failures import PermanentError
from models.settings import settings


def seal(secret: bytes) -> str:
    return _cipher(settings().key).encrypt(secret).decode()


def unseal(sealed: str | bytes) -> bytes:
    try:
        return _cipher(settings().key).decrypt(sealed)
    except InvalidToken:
        message, hint = (
            "The connection was saved under another SECRET_KEY.",
            "Restore the old key, or save the connection again.",
        )
        raise PermanentError("connection_unreadable", message, hint=hint) from None


@cache
def _cipher(secret_key: str) -> Fernet:
    # Derived, so that the key which signs sessions is not also the one that encrypts.
    derivation = HKDF(SHA256(), length=32, salt=None, info=b"runwell connections")
    return Fernet(base64.urlsafe_b64encode(derivation.derive(secret_key.encode())))
