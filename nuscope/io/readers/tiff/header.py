"""What a vendor's TIFF header tells us."""

from dataclasses import dataclass, field
from typing import Any

from nuscope.model.metadata import Metadata

Scale = tuple[float | None, str | None]


@dataclass(frozen=True)
class Header:
    """`scales` has a step and its unit by axis name; `image_rows` ends above the data bar."""

    metadata: Metadata
    scales: dict[str, Scale] = field(default_factory=dict)
    image_rows: int | None = None
    vendor: dict[str, Any] = field(default_factory=dict)


def number(value: Any, factor: float = 1.0) -> float | None:
    return float(value) * factor if isinstance(value, int | float) else None
