"""Statistics of heights that features do not disturb."""

import numpy as np


def single(heights: np.ndarray) -> np.ndarray:
    """In float32, about zero, so that a scanner's large offset does not swallow the relief."""
    values = np.empty(heights.shape, np.float32)
    return np.subtract(heights, heights.flat[0], out=values, casting="same_kind")


def sample(values: np.ndarray, most: int = 20_000) -> np.ndarray:
    return values.ravel()[:: values.size // most + 1 | 1]


def densest_level(values: np.ndarray) -> tuple[float, float]:
    """The commonest height and the scatter about it, undisturbed by features that cover most."""
    ordered = np.sort(values)
    some = max(len(ordered) // 8, 1)
    widths = ordered[some:] - ordered[:-some] if len(ordered) > 1 else np.zeros(1)
    start = int(np.argmin(widths))
    level = ordered[start + some // 2]
    scatter = widths[start] / 0.315  # the densest eighth of a normal distribution
    for _ in range(4):
        first = ordered.searchsorted(level - 3 * scatter)
        near = ordered[first : ordered.searchsorted(level + 3 * scatter, "right")]
        level = (near[len(near) // 2] + near[(len(near) - 1) // 2]) / 2
        scatter = 1.4826 * np.sort(np.abs(near - level))[len(near) // 2]
    return float(level), float(scatter)
