"""Shorter input schemas, since an agent pays for the tool list in every conversation."""

from typing import Any

from nuscope.model.jsonable import without_null


def compact(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema without what goes without saying. The server still accepts all that it did.

    An optional argument is left out rather than given as null, and objects are open by default.
    """
    short = dict(schema)
    if short.get("default", ...) is None:
        del short["default"]
        short = without_null(short)
    if "properties" in short:
        short["properties"] = {name: compact(each) for name, each in short["properties"].items()}
    if isinstance(short.get("items"), dict):
        short["items"] = compact(short["items"])
    if short.get("additionalProperties") is True:
        del short["additionalProperties"]
    return short
