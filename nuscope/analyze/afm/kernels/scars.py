"""Scars: short stretches of a few scan lines that stand above or below both neighbours."""

from dataclasses import dataclass

import cv2
import numpy as np

from nuscope.analyze.afm.kernels.ground import chained_rows, sample
from nuscope.analyze.kernels.levels import robust_sigma

_MOST_ROWS, _LEAST_LENGTH, _LONGEST_BREAK, _END_REACH = 4, 9, 15, 4


@dataclass(frozen=True)
class Scar:
    """Where a scar is, its usual height, and what to subtract there."""

    box: tuple[slice, slice]
    height: float
    excess: np.ndarray


def find_scars(heights: np.ndarray) -> list[Scar]:
    work = chained_rows(heights)
    floor = 1e-3 * float(np.ptp(work)) + 1e-30
    threshold = max(2.5 * robust_sigma(sample(work[1:] - work[:-1])), floor)
    seeds = []
    for signed in (work, -work):
        lowest = signed[1:]
        for count in range(1, _MOST_ROWS + 1):
            lowest = np.minimum(lowest[:-1], signed[count:-1])
            beside = np.maximum(signed[: -count - 1], signed[count + 1 :])
            for top, columns in _stretches(lowest - beside > threshold):
                seeds.append((slice(top + 1, top + 1 + count), columns))
    scars = []
    # Longest first, since a scar makes the rows next to it look like shorter ones.
    for rows, columns in sorted(seeds, key=lambda seed: -len(seed[1])):
        if found := _scar(work, rows, columns, threshold):
            work[found.box] -= found.excess
            scars.append(found)
    return scars


def _stretches(standing: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """The row and columns of each run; a feature's edge may break one for a few pixels."""
    long = cv2.morphologyEx(standing.view(np.uint8), cv2.MORPH_OPEN, np.ones((1, 5), np.uint8))
    found = []
    for row in np.flatnonzero(long.sum(axis=1) >= _LEAST_LENGTH).tolist():
        columns = np.flatnonzero(long[row])
        runs = np.split(columns, np.flatnonzero(np.diff(columns) > _LONGEST_BREAK) + 1)
        found += [(row, run) for run in runs if len(run) >= _LEAST_LENGTH]
    return found


def _scar(work: np.ndarray, rows: slice, seed: np.ndarray, threshold: float) -> Scar | None:
    """The scar around some columns, unless they are a ridge or the gap between two features."""
    own, above, below = work[rows], work[rows.start - 1], work[rows.stop]
    excess = own - np.linspace(above, below, len(own) + 2)[1:-1]
    height = float(np.median(excess[:, seed]))
    size = abs(height)
    if size < 1.5 * threshold or np.median(np.abs(above - below)[seed]) > 0.5 * size:
        return None
    # The stretch over which taking the height away explains most.
    gains = (np.abs(excess) - np.abs(excess - height)).mean(axis=0) - 0.1 * size
    total = np.concatenate([[0], np.cumsum(gains)])
    middle = seed[len(seed) // 2]
    start, stop = int(np.argmin(total[: middle + 1])), int(middle + np.argmax(total[middle:]))
    start, abrupt_start = _end_near(own, start, height)
    stop, abrupt_stop = _end_near(own, stop, -height)
    if stop - start < _LEAST_LENGTH or not (abrupt_start or abrupt_stop):
        return None
    columns = slice(start, stop)
    low, high = np.minimum(above, below)[columns], np.maximum(above, below)[columns]
    mended = np.clip(own[:, columns] - height, low, high)
    return Scar((rows, columns), height, own[:, columns] - mended)


def _end_near(own: np.ndarray, column: int, jump: float) -> tuple[int, bool]:
    """Where near `column` the rows jump by so much, and whether they do.

    A scar sets in at once, so mending it straightens its rows; filling a real gap kinks them.
    """
    first, last = max(column - _END_REACH, 2), min(column + _END_REACH, own.shape[1] - 2)
    bends = np.diff(own[:, first - 2 : last + 2], 2)
    into, out_of = bends[:, :-1], bends[:, 1:]
    gains = np.abs(into) + np.abs(out_of) - np.abs(into - jump) - np.abs(out_of + jump)
    # A feature's own edge jumps too, but by another height.
    gains = (gains - 0.5 * np.abs((into - out_of) / 2 - jump)).min(axis=0)
    abrupt = bool(gains.max() > abs(jump))
    return (first + int(np.argmax(gains)) if abrupt else column), abrupt


def without_scars(heights: np.ndarray, scars: list[Scar]) -> np.ndarray:
    mended = heights.copy()
    for scar in scars:
        mended[scar.box] -= scar.excess
    return mended
