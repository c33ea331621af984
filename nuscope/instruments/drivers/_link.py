"""What drivers over a network share."""

import math
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import Field

from nuscope.instruments.outcomes import Fault
from nuscope.model.errors import InvalidArgument

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
MAX_REPLY_BYTES = 256 << 20


def host_and_port(address: str) -> tuple[str, int]:
    """The parts of HOST:PORT. Neither has a default."""
    try:
        parts = urlsplit(address if "//" in address else f"//{address}")
        if parts.hostname and parts.port and parts.path in ("", "/") and not parts.username:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InvalidArgument(f"{address!r} is not an address.", "Give it as HOST:PORT.")


def reading(value: Any, what: str) -> float:
    """A number from an instrument, which may have sent anything."""
    try:
        if not isinstance(value, str | bool) and math.isfinite(value):
            return float(value)
    except TypeError:
        pass
    raise unexpected(what)


def unexpected(what: str) -> Fault:
    return Fault(f"The reply about {what} makes no sense.", "Check the server and its version.")
