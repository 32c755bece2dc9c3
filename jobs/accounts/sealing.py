"""Encrypts what must be read back later. The newest key seals, and any known key opens."""

from cryptography.fernet import InvalidToken, MultiFernet

from jobs.flow.failures import PermanentError
from models.cipher import cipher
from models.settings import settings


def seal(secret: bytes) -> str:
    """A column that holds the result belongs in `rotation.SEALED`."""
    return cipher(settings().key).encrypt(secret).decode()


def unseal(sealed: str | bytes) -> bytes:
    keys = settings().key, *settings().old_secret_keys
    try:
        return MultiFernet(map(cipher, keys)).decrypt(sealed)
    except InvalidToken:
        message = "The connection was saved under another SECRET_KEY."
        hint = "Put that key in OLD_SECRET_KEYS, or save the connection again."
        raise PermanentError("connection_unreadable", message, hint=hint) from None
