"""JSON with exact numbers: integers of any size, and decimals that never pass through a float."""

from decimal import Decimal
from typing import Any

import msgspec

_encoder = msgspec.json.Encoder(decimal_format="number")
_decoder = msgspec.json.Decoder(float_hook=Decimal)


def dumps(value: Any) -> str:
    return _encoder.encode(value).decode()


def loads(text: str | bytes) -> Any:
    """For JSON that Runwell wrote. Text from outside goes through `jobs.flow.reading`."""
    return _decoder.decode(text)
