"""Naming the columns of a result's table."""

import numpy as np


def yx_columns(name: str, pairs: np.ndarray) -> dict[str, np.ndarray]:
    """Rows of (y, x) as two columns. The axis takes the place of {} in `name`: shift_{}_nm."""
    return {name.format(axis): pairs[:, at] for at, axis in enumerate("yx")}


def shift_columns(
    shifts: np.ndarray, unit: str, half_widths: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """Where each frame's content moved to, perhaps with half its 95 % interval."""
    columns = yx_columns(f"shift_{{}}_{unit}", shifts)
    if half_widths is not None:
        columns |= yx_columns(f"shift_{{}}_ci95_{unit}", half_widths)
    return columns
