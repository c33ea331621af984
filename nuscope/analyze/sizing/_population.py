"""Which regions count as particles, and the statistics of those."""

import math
from dataclasses import dataclass

import numpy as np

from nuscope.analyze.kernels.intervals import poisson_interval, size_quantile, wilson_interval
from nuscope.model.result import Value

_LEAST_PIXELS = {2: 5, 3: 9}
_EDGE_ERROR_PX = 0.2  # 95 % bound of the outline's bias, in diameter
_FEW_PIXELS = 12  # narrower particles have a larger one


@dataclass(frozen=True)
class Population:
    """By label: its share of the field, and whether it is large enough, uncut, and reported.

    `weights` are of the whole ones.
    """

    shares: np.ndarray
    real: np.ndarray
    whole: np.ndarray
    kept: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(
        cls,
        pixels: np.ndarray,
        first: np.ndarray,
        last: np.ndarray,
        shape: tuple[int, ...],
        least_pixels: float,
        exclude_border: bool,
    ) -> "Population":
        """`first` and `last` are each label's extreme indices, (axis, label)."""
        sizes, field = np.array(shape)[:, None], math.prod(shape)
        real = pixels >= max(least_pixels, _LEAST_PIXELS[len(shape)])
        whole = real & ((first > 0) & (last < sizes - 1)).all(axis=0)
        # A particle is whole only where its box fits, so each stands for the field / that room.
        # Where none is cut, none was lost.
        room = np.prod(sizes - 2 - (last - first)[:, whole], axis=0)
        weights = field / room if (real & ~whole).any() else np.ones(len(room))
        return cls(pixels / field, real, whole, whole if exclude_border else real, weights)

    @property
    def count(self) -> int:
        return int(self.kept.sum())

    @property
    def new_labels(self) -> np.ndarray:
        return np.cumsum(self.kept) * self.kept

    def sizes(
        self, whole_diameters: np.ndarray, unit: str, pixel: float, outline_error: float
    ) -> dict[str, Value]:
        """`outline_error` bounds the error that the diameters share, relative to them."""
        sizes = {}
        for percent in (10, 50, 90):
            sizes[f"d{percent}"] = Value(None, unit)
            if len(whole_diameters):
                value, *ends = size_quantile(whole_diameters, self.weights, percent / 100)
                edge = _EDGE_ERROR_PX * pixel * max(_FEW_PIXELS * pixel / value, 1)
                shared = math.hypot(edge, outline_error * value)
                below, above = (math.hypot(end - value, shared) for end in ends)
                sizes[f"d{percent}"] = Value(value, unit, (max(value - below, 0), value + above))
                if percent == 50:  # what no number of particles or images would shrink
                    sizes["shared_size_error"] = Value(shared, unit)
        return dict(sorted(sizes.items()))

    def fraction(self, outline_error: float) -> Value:
        """The covered share of the field, cut particles included."""
        shares = self.shares[self.real]
        covered = min(float(shares.sum()), 1.0)
        samples = covered / float(np.sum(shares**2)) if covered else math.inf
        low, high = wilson_interval(covered, samples)
        below, above = (math.hypot(e - covered, 2 * outline_error * covered) for e in (low, high))
        return Value(covered, None, (max(covered - below, 0), min(covered + above, 1)))

    def corrected_count(self) -> Value:
        mean_weight = float(self.weights.mean()) if len(self.weights) else 1.0
        low, high = poisson_interval(len(self.weights))
        return Value(self.weights.sum(), None, (low * mean_weight, high * mean_weight))
