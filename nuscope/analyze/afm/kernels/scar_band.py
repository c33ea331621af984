"""Judging whether a few raised rows are a scar, and tracing it along them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

LEAST_RUN, LEAST_LENGTH = 5, 9
_LEAST_FADING_LENGTH, _LONGEST_GAP = 20, 60
_END_REACH = 4


class Band:
    """Rows that may hold a raised scar, between two sound rows on each side.

    `noise` is the least kink that counts. `row_px` is how many pixels lie between rows, at most.
    """

    def __init__(self, lines: np.ndarray, noise: float, row_px: float) -> None:
        self.lines, self.noise = lines, noise
        gap = len(lines) - 3
        self.round_px = gap * row_px  # the length of a round feature that these rows could hold
        slope = (lines[-2] - lines[1]) / gap
        before, after = lines[1] - lines[0] - slope, slope - lines[-1] + lines[-2]
        # The straighter side bridges the gap, so that an edge beyond the other does no harm.
        least, alike = np.minimum(np.abs(before), np.abs(after)), before * after > 0
        self.curving = np.where(alike, least, 2 * least)
        self.flanks, self.unevenness = (before + after) / 2, np.abs(before) + np.abs(after)
        down = np.arange(1, gap, dtype=np.float32)[:, None]
        arch = np.sign(before) * least * alike * (down * (gap - down) / (gap + 1))
        self.excess = lines[2:-2] - (lines[1] + slope * down + arch)

    def scar(self, seed: np.ndarray) -> tuple[float, np.ndarray] | None:
        """The usual height of the scar around these columns, and what it adds to its rows.

        None for a ridge, a summit or the gap between two features: the surface curves beside
        those, or they neither set in at once nor fade away.
        """
        height = float(np.sort(self.excess[:, seed].min(axis=0))[len(seed) // 2])
        # Only over a plain surface does the excess show the scar alone.
        plain = self.curving < 0.5 * self.noise + 0.25 * height
        core = seed[plain[seed]]
        if height < 1.5 * self.noise or len(core) < max(LEAST_RUN, 0.3 * len(seed)):
            return None
        if np.count_nonzero(self.unevenness[core] < self.noise + 0.4 * height) < 3:
            return None
        heights, span, abrupt = self._traced(np.flatnonzero(plain), core)
        peak = heights.max()
        if peak < 1.5 * self.noise or span.stop - span.start < max(LEAST_LENGTH, 2 * self.round_px):
            return None
        if np.count_nonzero(heights[span] > 0.8 * peak) > len(heights) / 2:
            return None  # most of a row is what the row's offset is taken from
        if not (abrupt or self._is_drawn_out(span, core, peak)):
            return None
        # Beside a feature's edge only the scar's height is known, and not the surface.
        doubt = self.noise / 2 + self.unevenness + np.abs(self.lines[-2] - self.lines[1])
        added = np.zeros_like(self.excess)
        added[:, span] = np.clip(heights, self.excess - doubt, self.excess + doubt)[:, span]
        return height, added

    def _traced(self, plain: np.ndarray, core: np.ndarray) -> tuple[np.ndarray, slice, bool]:
        """The scar's height by column, where it lies, and whether an end of it is abrupt."""
        own, mean = self.lines[2:-2], self.excess.mean(axis=0)
        profile = np.sort(sliding_window_view(np.pad(mean[plain], 4, "edge"), 9))[:, 4]
        inner = plain.searchsorted(core)
        top = inner[profile[inner].argmax()]
        outside = np.flatnonzero(profile < max(0.4 * self.noise, 0.02 * profile[top]))
        first = outside[outside < top].max(initial=-1) + 1
        last = outside[outside > top].min(initial=len(plain))
        heights = np.interp(np.arange(len(mean)), plain[first:last], profile[first:last])
        # Each end lies between the last plain column within the scar and the first beyond it.
        edges = np.r_[-1, plain, len(mean)]
        start, sets_in = _end(own, mean, heights, edges[first] + 1, edges[first + 1], 1)
        stop, breaks_off = _end(own, mean, heights, edges[last] + 1, edges[last + 1], -1)
        return heights, slice(start, stop), sets_in or breaks_off

    def _is_drawn_out(self, span: slice, core: np.ndarray, peak: float) -> bool:
        """Whether an excess that has no abrupt end is too long and sheer to be the specimen's."""
        length = span.stop - span.start
        if length < max(_LEAST_FADING_LENGTH, 4 * self.round_px) or peak < 3 * self.noise:
            return False
        back = np.median(np.ptp(self.excess[:, core], axis=0))
        if np.median(self.flanks[core]) > 0.08 * peak or back > 0.25 * peak:
            return False  # a fibre has flanks and a round back
        if length > _LONGEST_GAP:
            return True
        # The gap between two features ends because they do, while its own rows stay as they are.
        near = slice(max(span.start - _END_REACH, 0), span.stop + _END_REACH)
        own, beside = (
            line[near][_END_REACH:] - line[near][:-_END_REACH]
            for line in (self.excess.mean(axis=0), (self.lines[1] + self.lines[-2]) / 2)
        )
        changing = np.abs(own) > self.noise / 2
        follows = (beside - np.median(beside))[changing] / own[changing]
        return bool(changing.any() and np.median(np.abs(follows + 1)) > 0.25)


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
