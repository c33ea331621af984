"""The top of the parabola through three evenly spaced values."""

import numpy as np
from numpy.typing import ArrayLike


def summit(before: ArrayLike, at: ArrayLike, after: ArrayLike, reach: float = 1.0) -> np.ndarray:
    """Its offset from the middle one in steps, at most `reach`; 0 where it has no top."""
    left, middle, right = (np.asarray(each, float) for each in (before, at, after))
    bend = 2 * middle - left - right
    offset = np.divide(right - left, 2 * bend, out=np.zeros_like(bend), where=bend > 0)
    return offset.clip(-reach, reach)
