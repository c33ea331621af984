"""Scars: stretches of a few scan lines that stand clear of a surface that is smooth beside them."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from nuscope.analyze.afm.kernels import rows
from nuscope.analyze.afm.kernels.heights import sample
from nuscope.analyze.afm.kernels.scar_band import LEAST_LENGTH, LEAST_RUN, Band
from nuscope.analyze.kernels.levels import robust_sigma

_MOST_ROWS, _LONGEST_BREAK = 4, 15


@dataclass(frozen=True)
class Scar:
    """A scar's rows, its usual height, and what to subtract from them."""

    lines: slice
    height: float
    excess: np.ndarray


def find_scars(heights: np.ndarray, row_degree: int) -> list[Scar]:
    own = rows.chain(heights, row_degree)
    # Mirrored, so that every row between two others also has a slope beyond each.
    work = np.pad(heights - own, ((1, 1), (0, 0)), "reflect")
    bends = cv2.Sobel(work, -1, 0, 2, ksize=1)
    noise = max(1.5 * robust_sigma(sample(bends)), 1e-3 * float(np.ptp(sample(work))), 1e-30)
    row_px = max(heights.shape[1] / len(heights), 1)  # a frame of few lines is often square
    scars = []
    # Longest first, since a scar makes the rows next to it look like shorter ones.
    for top, count, sign, columns in sorted(_seeds(work, bends, noise), key=lambda s: -len(s[-1])):
        if found := Band(sign * work[top - 2 : top + count + 2], noise, row_px).scar(columns):
            height, added = found
            work[top : top + count] -= sign * added
            # A long scar also moves the whole of its rows in the chain; put them back in line.
            lines = slice(top - 1, top - 1 + count)
            stray = own[lines] - np.linspace(own[lines.start - 1], own[lines.stop], count + 2)[1:-1]
            own[lines] -= stray
            scars.append(Scar(lines, sign * height, sign * added + stray))
    return scars


def _seeds(
    work: np.ndarray, bends: np.ndarray, noise: float
) -> Iterator[tuple[int, int, int, np.ndarray]]:
    """The first row, the number of rows, the sign and the columns of what may be scars.

    The surface kinks the same way before a scar and after it, unless an edge lies on one side.
    """
    rises = np.diff(work, axis=0)
    up, down = rises > 2 * noise, rises < -2 * noise
    for sign, kinked, into, out_of in (
        (1, bends > noise, up, down),
        (-1, bends < -noise, down, up),
    ):
        for count in range(1, _MOST_ROWS + 1):
            before, after = kinked[1 : -count - 2], kinked[count + 2 : -1]
            standing = before & (after | out_of[count + 1 : -1]) | after & into[1 : -count - 1]
            yield from ((top + 2, count, sign, run) for top, run in _stretches(standing))


def _stretches(standing: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """The row and columns of each run; a feature's edge may break one for a few pixels."""
    bar = np.ones((1, LEAST_RUN), np.uint8)
    busy = np.flatnonzero(_row_sums(standing.view(np.uint8)) >= LEAST_LENGTH)
    if not len(busy):
        return
    long = cv2.morphologyEx(standing[busy].view(np.uint8), cv2.MORPH_OPEN, bar)
    for row in np.flatnonzero(_row_sums(long) >= LEAST_LENGTH):
        columns = np.flatnonzero(long[row])
        runs = np.split(columns, np.flatnonzero(np.diff(columns) > _LONGEST_BREAK) + 1)
        yield from ((int(busy[row]), run) for run in runs if len(run) >= LEAST_LENGTH)


def _row_sums(marks: np.ndarray) -> np.ndarray:
    return cv2.reduce(marks, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[:, 0]


def without_scars(heights: np.ndarray, scars: list[Scar]) -> np.ndarray:
    mended = heights.copy()
    for scar in scars:
        mended[scar.lines] -= scar.excess
    return mended
