"""Turning a file's scale into an axis, or into no calibration where it cannot be true."""

from nuscope.model.dataset import Axis
from nuscope.model.units import to_standard

_PLAUSIBLE = {"nm": (1e-4, 1e7), "1/nm": (1e-7, 1e2), "eV": (1e-5, 1e3)}


def checked_axis(
    name: str, size: int, scale: float | None, unit: str | None, offset: float = 0.0
) -> Axis:
    """An axis in nm, 1/nm or eV; uncalibrated if the unit is unknown or the scale absurd."""
    standard = to_standard(unit)
    if standard is None or scale is None:
        return Axis(name, size)
    factor, ours = standard
    low, high = _PLAUSIBLE[ours]
    if not low <= scale * factor <= high:
        return Axis(name, size)
    return Axis(name, size, scale * factor, ours, offset * factor if ours != "nm" else 0.0)
