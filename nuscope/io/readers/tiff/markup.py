"""The XML in vendors' tags, as nested dictionaries."""

from typing import Any

from tifffile import xml2dict

from nuscope.io.text import number


def parsed(text: str, root: str) -> dict[str, Any] | None:
    """The contents of the element `root`, if the text has one."""
    start, stop = text.find(f"<{root}"), text.rfind(f"</{root}>")
    if not 0 <= start < stop:
        return None
    # No separator, or a decimal comma would make two numbers.
    return xml2dict(text[start : stop + len(root) + 3], sep="").get(root)


def with_unit(element: Any) -> tuple[float | None, str | None]:
    """From `<size unit="nm">2.5</size>`."""
    if not isinstance(element, dict):
        return number(element), None
    return number(element.get("value")), element.get("unit")
