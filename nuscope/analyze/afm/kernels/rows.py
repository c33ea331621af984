"""Offsets between scan lines."""

import cv2
import numpy as np

from nuscope.analyze.afm.kernels.ground import row_jumps, row_means, sample
from nuscope.analyze.kernels.levels import robust_sigma

_LEAST_PIXELS = 6


def rows_jump(heights: np.ndarray, floor: float) -> bool:
    """Whether all parts of a row jump together, as a surface's own relief does not."""
    parts = np.array([np.diff(row_jumps(part)) for part in np.array_split(heights, 4, axis=1)])
    low, high = np.sort(parts, axis=0)[[0, -1]]
    shared = np.where(low * high > 0, np.minimum(np.abs(low), np.abs(high)), 0)
    own = robust_sigma(parts - np.median(parts, axis=0))
    bends = np.diff(heights[:, :: heights.shape[1] // 64 + 1], 2, axis=0)
    grain = robust_sigma(sample(bends - np.median(bends, axis=1, keepdims=True)))
    size = float(np.sqrt(np.mean(shared**2)))
    if size <= max(0.2 * grain, floor):
        return False
    products = parts @ parts.T
    likeness = products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    return size > 1.3 * own or likeness.min() > max(0.2, 3 / np.sqrt(parts.shape[1]))


def row_offsets(heights: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Each row's mean over the background, less what a rough surface itself puts into it."""
    counts = mask.sum(axis=1)
    known = counts >= min(_LEAST_PIXELS, counts.max())
    rows = np.arange(len(heights))
    # A row with no background follows its neighbours, by the median rise between them.
    chain = np.concatenate([[0], np.cumsum(row_jumps(heights))])
    means = chain + np.interp(rows, rows[known], (row_means(heights, mask) - chain)[known])

    # An offset moves both halves of a row alike, so their difference shows the surface's share.
    left = np.cumsum(mask, axis=1, dtype=np.int32) <= counts[:, None] // 2
    halves = (row_means(heights, mask & left) - row_means(heights, mask & ~left)) / 2 * known
    halves = (halves - np.polyval(np.polyfit(rows[known], halves[known], 1), rows)) * known
    level = means.mean()
    waves, own = (np.fft.rfft(np.r_[each, each[::-1]]) for each in (means - level, halves))
    total, surface = (cv2.blur(np.abs(each[:, None]) ** 2, (1, 21))[:, 0] for each in (waves, own))
    gain = np.clip(1.1 - 1.1 * surface / np.maximum(total, 1e-300), 0, 1)
    return level + np.fft.irfft(waves * gain)[: len(rows)]


def repeats(profile: np.ndarray) -> bool:
    """Whether the offsets recur, as those of a grating that lies along the rows do."""
    rows = np.arange(len(profile))
    rest = profile - np.polyval(np.polyfit(rows, profile, 2), rows)
    power = np.fft.irfft(np.abs(np.fft.rfft(rest, 2 * len(rest))) ** 2)[: len(rest) // 2]
    alike = power / (len(rest) - rows[: len(power)])
    negative = np.flatnonzero(alike < -0.1 * alike[0])
    return bool(len(negative) and negative[0] > 1 and alike[negative[0] :].max() > 0.8 * alike[0])
