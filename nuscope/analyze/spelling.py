"""A parameter's value as people type it, on the command line or in the studio's form."""

import json
from typing import Any

from nuscope.model.errors import InvalidArgument


def parse_value(name: str, words: list[str], kind: str | None) -> Any:
    """A list is `a,b` or several words, a mapping is `key=value` words, and either may be JSON."""
    if not words:
        return True
    if kind != "string" and words[0][:1] in ("[", "{"):
        try:
            return json.loads(" ".join(words))
        except (ValueError, RecursionError) as error:
            raise InvalidArgument(f"{name} is not JSON: {error}.", "Check its quotes.") from None
    if kind in ("array", "object"):
        items = [item.strip() for item in words[0].split(",")] if len(words) == 1 else words
        return items if kind == "array" else dict(item.partition("=")[::2] for item in items)
    if len(words) > 1:
        raise InvalidArgument(f"{name} got {len(words)} values.", "Give one; quote any spaces.")
    return words[0]
