"""How the regions of several label images overlap."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np


@dataclass(frozen=True)
class Overlaps:
    """The regions of several label images, numbered through, and each pair that shares pixels.

    Region `starts[n] + label` is of image n. Each pair is listed both ways round.
    """

    starts: np.ndarray
    area: np.ndarray
    one: np.ndarray
    other: np.ndarray
    shared: np.ndarray

    @classmethod
    def of(cls, layers: list[np.ndarray]) -> "Overlaps":
        flats = [layer.ravel() for layer in layers]
        begins = np.logical_or.reduce([flat[1:] != flat[:-1] for flat in flats])
        runs = np.r_[0, np.flatnonzero(begins) + 1]
        lengths, owners = np.diff(runs, append=flats[0].size), [flat[runs] for flat in flats]
        areas = [np.bincount(owner, lengths * (owner > 0)) for owner in owners]
        starts = np.cumsum([0, *map(len, areas)])
        codes, weights = [np.zeros(0, np.intp)], [np.zeros(0)]
        for a, b in combinations(range(len(layers)), 2):
            both = (owners[a] > 0) & (owners[b] > 0)
            codes.append((starts[a] + owners[a][both]) * starts[-1] + starts[b] + owners[b][both])
            weights.append(lengths[both])
        pairs, which = np.unique(np.concatenate(codes), return_inverse=True)
        one, other = np.divmod(pairs, starts[-1])
        shared = np.tile(np.bincount(which, np.concatenate(weights)), 2)
        return cls(starts, np.concatenate(areas), np.r_[one, other], np.r_[other, one], shared)

    @property
    def layer(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @property
    def iou(self) -> np.ndarray:
        return self.shared / (self.area[self.one] + self.area[self.other] - self.shared)
