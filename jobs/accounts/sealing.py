"""Encrypts what must be read back later. The newest key seals, and any known key opens."""

import base64
from functools import cache

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from jobs.flow.failures import PermanentError
from models.settings import settings


def seal(secret: bytes) -> str:
    """A column that holds the result belongs in `rotation.SEALED`."""
    return _cipher(settings().key).encrypt(secret).decode()


def unseal(sealed: str | bytes) -> bytes:
    keys = settings().key, *settings().old_secret_keys
    try:
        return MultiFernet(map(_cipher, keys)).decrypt(sealed)
    except InvalidToken:
        message = "The connection was saved under another SECRET_KEY."
        hint = "Put that key in OLD_SECRET_KEYS, or save the connection again."
        raise PermanentError("connection_unreadable", message, hint=hint) from None


@cache
def _cipher(secret_key: str) -> Fernet:
    # Derived, so that the key which signs sessions is not also the one that encrypts.
    derivation = HKDF(SHA256(), length=32, salt=None, info=b"runwell connections")
    return Fernet(base64.urlsafe_b64encode(derivation.derive(secret_key.encode())))
