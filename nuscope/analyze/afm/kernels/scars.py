"""Scars: stretches of a few scan lines that stand clear of a surface that is smooth beside them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nuscope.analyze.afm.kernels import rows
from nuscope.analyze.afm.kernels.heights import sample
from nuscope.analyze.kernels.levels import robust_sigma

_MOST_ROWS, _LEAST_LENGTH, _LONGEST_BREAK, _END_REACH = 4, 9, 15, 4
_LEAST_RUN = 5
_LEAST_FADING_LENGTH, _LONGEST_GAP = 20, 60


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
    threshold = max(1.5 * robust_sigma(sample(bends)), 1e-3 * float(np.ptp(sample(work))), 1e-30)
    seeds = []
    rises = np.diff(work, axis=0)
    up, down = rises > 2 * threshold, rises < -2 * threshold
    # The surface kinks the same way before a scar and after it, unless an edge lies there.
    for sign, kinked in ((1, bends > threshold), (-1, bends < -threshold)):
        into, out_of = (up, down)[::sign]
        for count in range(1, _MOST_ROWS + 1):
            first, last = slice(1, -count - 2), slice(count + 2, -1)
            standing = kinked[first] & (kinked[last] | out_of[count + 1 : -1])
            standing |= kinked[last] & into[1 : -count - 1]
            for top, columns in _stretches(standing):
                seeds.append((top + 2, count, sign, columns))
    scars = []
    # Longest first, since a scar makes the rows next to it look like shorter ones.
    for top, count, sign, columns in sorted(seeds, key=lambda seed: -len(seed[-1])):
        if found := _scar(sign * work[top - 2 : top + count + 2], columns, threshold):
            span, height, excess = found
            work[top : top + count, span] -= sign * excess
            # A long scar also moves the whole of its rows in the chain; put them back in line.
            lines = slice(top - 1, top - 1 + count)
            stray = own[lines] - np.linspace(own[lines.start - 1], own[lines.stop], count + 2)[1:-1]
            own[lines] -= stray
            whole = np.zeros_like(heights[lines]) + stray
            whole[:, span] += sign * excess
            scars.append(Scar(lines, sign * height, whole))
    return scars


def _stretches(standing: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """The row and columns of each run; a feature's edge may break one for a few pixels."""
    run = np.ones((1, _LEAST_RUN), np.uint8)
    busy = np.flatnonzero(cv2.erode(standing.view(np.uint8), run).max(axis=1))
    if not len(busy):
        return []
    found = []
    for row, long in zip(
        busy.tolist(),
        cv2.morphologyEx(standing[busy].view(np.uint8), cv2.MORPH_OPEN, run),
        strict=True,
    ):
        if len(columns := np.flatnonzero(long)) >= _LEAST_LENGTH:
            runs = np.split(columns, np.flatnonzero(np.diff(columns) > _LONGEST_BREAK) + 1)
            found += [(row, run) for run in runs if len(run) >= _LEAST_LENGTH]
    return found


def _scar(
    band: np.ndarray, seed: np.ndarray, threshold: float
) -> tuple[slice, float, np.ndarray] | None:
    """The columns, height and excess of a raised scar in `band`, between two rows on each side.

    None for a ridge, a summit or the gap between two features: the surface curves beside those, or
    they neither set in at once nor fade away.
    """
    own, (surface, curving, unevenness) = band[2:-2], _bridged(band)
    excess = own - surface
    mean = excess.mean(axis=0)
    height = float(np.sort(excess[:, seed].min(axis=0))[len(seed) // 2])
    # Only over a plain surface does the excess show the scar alone.
    plain = curving < 0.5 * threshold + 0.25 * height
    core = seed[plain[seed]]
    if height < 1.5 * threshold or len(core) < max(_LEAST_RUN, 0.3 * len(seed)):
        return None
    if np.count_nonzero(unevenness[core] < threshold + 0.4 * height) < 3:
        return None
    at = np.flatnonzero(plain)
    profile = np.sort(sliding_window_view(np.pad(mean[at], 4, "edge"), 9))[:, 4]
    inner = at.searchsorted(core)
    top = inner[profile[inner].argmax()]
    outside = np.flatnonzero(profile < max(0.4 * threshold, 0.02 * profile[top]))
    if profile[top] < 1.5 * threshold:
        return None
    first, last = (
        outside[outside < top].max(initial=-1),
        outside[outside > top].min(initial=len(at)),
    )
    inside, edges = slice(first + 1, last), np.r_[-1, at, len(mean)]
    heights = np.interp(np.arange(len(mean)), at[inside], profile[inside])
    start, sets_in = _end(own, mean, heights, edges[first + 1] + 1, edges[first + 2], 1)
    stop, breaks_off = _end(own, mean, heights, edges[last] + 1, edges[last + 1], -1)
    span = slice(start, stop)
    if stop - start < _LEAST_LENGTH or not (
        sets_in or breaks_off or _is_drawn_out(band, excess, span, core, profile[top], threshold)
    ):
        return None
    if np.count_nonzero(heights[span] > 0.8 * profile[top]) > len(mean) / 2:
        return None  # most of a row is what the row's offset is taken from
    # Beside a feature's edge only the scar's height is known, and not the surface.
    doubt = threshold / 2 + unevenness + np.abs(band[-2] - band[1])
    return span, height, np.clip(heights, excess - doubt, excess + doubt)[:, span]


def _bridged(band: np.ndarray) -> tuple[np.ndarray, ...]:
    """The surface under all but the two outer rows on each side, and two measures of its curve.

    The first is of the straighter side, so that an edge beyond the other does not count. The
    second is of both.
    """
    gap = len(band) - 3
    slope, down = (band[-2] - band[1]) / gap, np.arange(1, gap, dtype=np.float32)[:, None]
    before, after = band[1] - band[0] - slope, slope - band[-1] + band[-2]
    least, alike = np.minimum(np.abs(before), np.abs(after)), before * after > 0
    arch = np.sign(before) * least * alike * (down * (gap - down) / (gap + 1))
    return (
        band[1] + slope * down + arch,
        np.where(alike, least, 2 * least),
        np.abs(before) + np.abs(after),
    )


def _is_drawn_out(
    band: np.ndarray,
    excess: np.ndarray,
    span: slice,
    core: np.ndarray,
    peak: float,
    threshold: float,
) -> bool:
    """Whether an excess that has no abrupt end is too long and sheer to be the specimen's."""
    length = span.stop - span.start
    # A fibre has flanks and a round back.
    flanks = np.median((band[1] - band[0] + band[-2] - band[-1])[core]) / 2
    back = np.median(np.ptp(excess[:, core], axis=0))
    if (
        length < _LEAST_FADING_LENGTH
        or peak < 3 * threshold
        or flanks > 0.08 * peak
        or back > 0.25 * peak
    ):
        return False
    # The gap between two features ends because they do, while its own rows stay as they are.
    near = slice(max(span.start - _END_REACH, 0), span.stop + _END_REACH)
    own, beside = (
        line[_END_REACH:] - line[:-_END_REACH]
        for line in (excess[:, near].mean(axis=0), (band[1, near] + band[-2, near]) / 2)
    )
    changing = np.abs(own) > threshold / 2
    follows = (beside - np.median(beside))[changing] / own[changing]
    return length > _LONGEST_GAP or bool(changing.any() and np.median(np.abs(follows + 1)) > 0.25)


def _end(
    own: np.ndarray, excess: np.ndarray, heights: np.ndarray, first: int, last: int, rise: int
) -> tuple[int, bool]:
    """Where from `first` to `last` a scar starts (`rise` 1) or stops (-1), and whether at once.

    Mending a scar that sets in at once straightens its rows; filling a real gap kinks them.
    """
    width = own.shape[1]
    if first == last and first in (0, width):
        return first, False
    inward = np.clip(last + 2 if rise > 0 else first - 3, 0, width - 1)
    jump = rise * heights[inward]
    low, high = max(first - _END_REACH, 2), min(last + _END_REACH, width - 2)
    bends = np.diff(own[:, low - 2 : high + 2], 2)
    into, out_of = bends[:, :-1], bends[:, 1:]
    gains = np.abs(into) + np.abs(out_of) - np.abs(into - jump) - np.abs(out_of + jump)
    # A feature's own edge jumps too, but by another height.
    gains = (gains - 0.5 * np.abs((into - out_of) / 2 - jump)).min(axis=0)
    if abs(jump) > 0.5 * heights.max() and gains.max(initial=0) > abs(jump):
        return low + int(np.argmax(gains)), True
    unclear = excess[first:last]
    explained = np.cumsum(np.r_[0, np.abs(unclear) - np.abs(unclear - abs(jump))])
    return first + int(np.argmin(rise * explained)), False


def without_scars(heights: np.ndarray, scars: list[Scar]) -> np.ndarray:
    mended = heights.copy()
    for scar in scars:
        mended[scar.lines] -= scar.excess
    return mended
