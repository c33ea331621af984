"""Local maxima, and their positions between pixels."""

import cv2
import numpy as np

from nuscope.analyze.kernels.parabola import summit


def local_maxima(values: np.ndarray, floor: float | np.ndarray, reach: int = 1) -> np.ndarray:
    """Pixels above `floor` that none within `reach` exceeds: (n, 2) as y, x, highest first.

    Of neighbours that are equally high, the first stands for all.
    """
    values = np.ascontiguousarray(values, np.float32)
    highest = cv2.dilate(values, np.ones((2 * reach + 1,) * 2, np.uint8))
    is_top = (values >= highest) & (values > floor)
    y, x = np.divmod(np.flatnonzero(is_top), values.shape[1])
    first = np.ones(len(y), bool)
    for dy, dx in ((0, -1), (-1, -1), (-1, 0), (-1, 1)):
        inside = (y + dy >= 0) & (x + dx >= 0) & (x + dx < values.shape[1])
        first[inside] &= ~is_top[y[inside] + dy, x[inside] + dx]
    y, x = y[first], x[first]
    return np.column_stack([y, x])[np.argsort(-values[y, x], kind="stable")]


def refine_maxima(values: np.ndarray, at: np.ndarray, *, wrap: bool = False) -> np.ndarray:
    """Maxima between pixels, from a parabola along each axis; `at` is (n, dimensions).

    Pass logarithms for Gaussian peaks. A maximum on the edge stays there, unless edges `wrap`.
    """
    refined = at.astype(float)
    centre = values[tuple(at.T)]
    for axis, (step, size) in enumerate(
        zip(np.eye(values.ndim, dtype=int), values.shape, strict=True)
    ):
        before, after = (values[tuple((to % values.shape).T)] for to in (at - step, at + step))
        inner = wrap | ((at[:, axis] > 0) & (at[:, axis] < size - 1))
        refined[inner, axis] += summit(before, centre, after, 0.5)[inner]
    return refined
