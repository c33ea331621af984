"""An X-ray spectrum in the bins that are fitted, with its noise and the continuum's splines."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nuscope.analyze.eds.kernels.lines import LOWEST_EV
from nuscope.analyze.kernels.channels import binned, noise_gain, smoothed, unbinned

_BIN_EV, _HIGHEST_EV = 20.0, 30_000.0
_MOST_COUNTS = 4e6  # beyond these, the model's flaws and not the counting limit what can be seen


@dataclass(frozen=True, eq=False)
class Channels:
    """The usable part of a spectrum, binned by `factor` from channel `first` on."""

    axis: np.ndarray
    counts: np.ndarray
    first: int
    factor: int
    count_unit: float
    """What one photon adds to the values: 1 unless they were scaled."""

    @classmethod
    def of(cls, axis: np.ndarray, counts: np.ndarray, beam: float) -> "Channels":
        recorded = axis[counts > 0]
        inside = (axis >= max(LOWEST_EV, recorded[0])) & (axis <= min(beam, _HIGHEST_EV))
        if counts[axis > recorded[-1] - 200].mean() > 0.01 * counts.mean():  # cut off, not faded
            inside &= axis < recorded[-1]
        factor = max(int(_BIN_EV * 1.05 / (axis[1] - axis[0])), 1)
        kept, unit = counts[inside], 1.0
        if np.any(kept % 1):
            level = np.maximum(smoothed(kept, 3), 1e-4 * kept.mean())
            unit = max(noise_gain(kept, level), 1e-9 * kept.sum())
        centres = binned(axis[inside], factor) / factor
        return cls(centres, binned(kept, factor), int(inside.argmax()), factor, unit)

    def like(self, counts: np.ndarray) -> "Channels":
        """Another spectrum of the same acquisition, on the same bins."""
        return replace(self, counts=binned(counts[self.first :], self.factor)[: len(self.axis)])

    @property
    def step(self) -> float:
        return float(self.axis[1] - self.axis[0])

    @cached_property
    def variance(self) -> np.ndarray:
        """Counting noise, and the continuum's roughness, which window edges raise at low energy."""
        near, wide = (smoothed(self.counts, ev / self.step) for ev in (25, 150))
        level = np.maximum(np.maximum(near, np.minimum(wide, 10 * self.count_unit)), 0)
        roughness = 0.006 + 0.25 * np.exp(-(self.axis - LOWEST_EV) / 130)
        rough = (roughness * self.floor) ** 2 + (0.002 * level) ** 2
        unit = max(self.count_unit, self.counts.sum() / _MOST_COUNTS)
        return unit * (level + 0.3 * self.count_unit) + rough

    @cached_property
    def floor(self) -> np.ndarray:
        """A rough continuum, by clipping the peaks."""
        level = np.sqrt(np.maximum(smoothed(self.counts, 30 / self.step), 0))
        for reach in range(max(int(240 / self.step), 1), 0, -1):
            padded = np.pad(level, reach, "edge")
            level = np.minimum(level, (padded[: -2 * reach] + padded[2 * reach :]) / 2)
        return level**2

    @cached_property
    def splines(self) -> np.ndarray:
        """Cubic B-splines whose knots lie several peak widths apart."""
        place = np.log(self.axis + 1500) / 0.115
        place = (place - place[0]) * np.ceil(np.ptp(place)) / np.ptp(place)
        distance = np.abs(place - np.arange(-1, round(place[-1]) + 2)[:, None])
        return (np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6

    def spread(self, rows: np.ndarray, size: int) -> np.ndarray:
        """Weights on these bins as weights on the `size` original channels."""
        return unbinned(rows, self.first, self.factor, size)
