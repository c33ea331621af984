"""A parameter's value as people type it, on the command line or in the studio's form."""

import json
import re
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
    if kind == "array":
        return [item.strip() for item in words[0].split(",")] if len(words) == 1 else words
    if kind == "object":  # a key may hold commas, as in Fe:70,Ni:30=alloy.msa
        items = re.findall(r"[^=,][^=]*=?[^,]*", words[0]) if len(words) == 1 else words
        pairs = (item.partition("=") for item in items)
        return {key.strip(): value.strip() for key, _, value in pairs}
    if len(words) > 1:
        raise InvalidArgument(f"{name} got {len(words)} values.", "Give one; quote any spaces.")
    return words[0]
