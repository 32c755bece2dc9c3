"""The kinds of connection. The API checks against these, and the console draws its forms from them.

A field typed `SecretStr` is stored encrypted and reaches a node in `Credentials.secrets`.
"""

import re
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr

from jobs.connectors.http.hosts import normalise_host
from jobs.connectors.http.messages import FRAMING_HEADERS, HEADER_NAME

# Common servers refuse a header of half this length.
MAX_LENGTH = 16_384


def _trimmed(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else value


def _without_scheme(value: Any) -> Any:
    return re.sub(r"(?i)^bearer +", "", value.strip()) if isinstance(value, str) else value


def _filled(secret: SecretStr) -> SecretStr:
    if not secret.get_secret_value():
        raise ValueError("This cannot be empty.")
    return secret


def _printable(secret: SecretStr) -> SecretStr:
    if not secret.get_secret_value().isprintable():
        raise ValueError("This holds a line break or an invisible character. Copy it again.")
    return secret


def _fits_a_header(secret: SecretStr) -> SecretStr:
    if not secret.get_secret_value().isascii():
        raise ValueError("This holds a character that a header cannot carry. Copy it again.")
    return _printable(_filled(secret))


def _username(name: str) -> str:
    if ":" in name or not name.isprintable():
        raise ValueError("A user name cannot hold a colon or a line break.")
    return name


def _header_name(name: str) -> str:
    if not HEADER_NAME.fullmatch(name):
        raise ValueError("A header's name is letters, digits and dashes, such as X-Api-Key.")
    if name.lower() in {"host", *FRAMING_HEADERS}:
        raise ValueError("Runwell sets this header itself.")
    return name


Secret = Annotated[SecretStr, Field(max_length=MAX_LENGTH)]
HeaderSecret = Annotated[Secret, BeforeValidator(_trimmed), AfterValidator(_fits_a_header)]


class ConnectionType(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        defer_build=True,
        str_max_length=MAX_LENGTH,
    )

    label: ClassVar[str]
    description: ClassVar[str]


class SigningSecret(ConnectionType):
    label = "Signing secret"
    description = "Checks the signatures of incoming webhooks. It is never sent anywhere."

    secret: Annotated[Secret, BeforeValidator(_trimmed), AfterValidator(_filled)] = Field(
        title="Secret", description="The signing secret that the sender shows for this webhook."
    )


class HostConnection(ConnectionType):
    host: Annotated[str, AfterValidator(normalise_host)] = Field(
        title="Host",
        description="The only place that the secret is sent, such as api.example.com. "
        "HTTPS is required unless you write http:// in front.",
    )


class BearerToken(HostConnection):
    label = "Bearer token"
    description = "Sends a token in the Authorization header, as most APIs expect."

    token: Annotated[HeaderSecret, BeforeValidator(_without_scheme)] = Field(
        title="Token", description="The API key or access token."
    )


class BasicAuthentication(HostConnection):
    label = "User name and password"
    description = "Signs in with HTTP Basic authentication."

    username: Annotated[str, BeforeValidator(_trimmed), AfterValidator(_username)] = Field(
        title="User name", description="The account's name. It is not kept secret."
    )
    password: Annotated[Secret, AfterValidator(_printable)] = Field(
        title="Password", description="The password or API key, exactly as it is typed."
    )


class SecretHeader(HostConnection):
    label = "Custom header"
    description = "Sends a secret in a header of your choice."

    name: Annotated[str, BeforeValidator(_trimmed), AfterValidator(_header_name)] = Field(
        title="Header", description="The header's name, such as X-Api-Key."
    )
    value: HeaderSecret = Field(title="Value", description="All that follows the header's name.")


CONNECTION_TYPES: dict[str, type[ConnectionType]] = {
    "secret": SigningSecret,
    "bearer": BearerToken,
    "basic": BasicAuthentication,
    "header": SecretHeader,
}
