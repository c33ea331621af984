"""Tilt angles from the list or the SerialEM .mdoc beside a stack."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from nuscope.io.text import number, quantity, read_text, settings
from nuscope.model.dataset import Axis, Dataset
from nuscope.model.errors import Unreadable

ENDINGS = (".rawtlt", ".tlt", ".mdoc")
_SECTION = re.compile(r"\[\s*ZValue\s*=\s*(\d+)\s*\]", re.IGNORECASE)
_DEGREES = (None, "°", "deg", "degrees")


def read_angles(path: Path) -> list[float]:
    """One angle an image, in degrees, in the order of the stack."""
    text = read_text(path)
    angles = _from_mdoc(text, path) if path.suffix.lower() == ".mdoc" else _from_list(text, path)
    if any(abs(angle) > 360 for angle in angles):
        raise Unreadable(f"{path.name} holds an angle beyond 360°.", "Give angles in degrees.")
    return angles


def tilt_axis(angles: Sequence[float] | np.ndarray) -> Axis | None:
    """None where the stage did not turn, as in a montage or a focal series."""
    turned = len(angles) > 1 and np.isfinite(angles).all() and np.ptp(angles) > 0.5
    return Axis.listed("tilt", angles, "deg") if turned else None


def with_angles(stack: Dataset, source: Path) -> Dataset:
    """The stack as a tilt series, with the angles that `source` lists."""
    angles = read_angles(source)
    axis = tilt_axis(angles)
    if axis is None and source.suffix.lower() == ".mdoc":
        return stack
    if len(angles) != stack.shape[0]:
        raise Unreadable(
            f"{source.name} lists {len(angles)} tilt angles for {stack.shape[0]} images.",
            "Give one angle an image, or move the list away from the stack.",
        )
    return replace(stack, axes=(axis or Axis.listed("tilt", angles, "deg"), *stack.axes[1:]))


def _from_list(text: str, path: Path) -> list[float]:
    angles: list[float] = []
    for at, line in enumerate(text.splitlines(), 1):
        cell = line.partition("#")[0].strip(" \t\"';,\x1a")
        angle, unit = quantity(cell)
        if angle is not None and unit in _DEGREES:
            angles.append(angle)
        elif cell and (angles or not re.search(r"[^\W\d]{2}", cell)):  # words above are a title
            raise Unreadable(
                f"Line {at} of {path.name} is {cell[:40]!r}, which is not one angle.",
                "Write one angle a line, in degrees, as UTF-8 text.",
            )
    return angles


def _from_mdoc(text: str, path: Path) -> list[float]:
    parts = _SECTION.split(text)
    angles = {}
    for index, section in zip(parts[1::2], parts[2::2], strict=True):
        angles[int(index)] = number(settings(section.lower()).get("tiltangle"))
    known = [angle for _, angle in sorted(angles.items()) if angle is not None]
    if known and len(known) < len(parts) // 2:
        raise Unreadable(
            f"{path.name} has {len(parts) // 2} sections and {len(known)} usable tilt angles.",
            "Give each [ZValue] once, with its TiltAngle.",
        )
    return known
