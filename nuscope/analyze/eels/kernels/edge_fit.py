"""Fitting edges' cross-sections on a power law, for the number of atoms behind each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from nuscope.analyze.eels.kernels.core_loss import (
    CoreLoss,
    fine_structure,
    plasmon_echoes,
    power_law,
)
from nuscope.analyze.eels.kernels.cross_sections import Optics, cross_section
from nuscope.analyze.eels.kernels.edge_model import Found
from nuscope.analyze.kernels.linear_model import LinearFit

_BEFORE_EV, _AFTER_EV = 150.0, 250.0
_PIVOT_EV = 50.0  # above the onset, where a cross-section of doubtful slope is taken as right


@dataclass(frozen=True, eq=False)
class EdgeFit:
    """`amounts` are atoms per nm² times the number of incident electrons, as counted."""

    spectrum: CoreLoss
    linear: LinearFit
    count: int
    covariance: np.ndarray
    background: np.ndarray
    place: np.ndarray
    """ln E about its middle."""

    @property
    def amounts(self) -> np.ndarray:
        return self.linear.coefficients[: self.count]

    def rows(self) -> np.ndarray:
        """Their products with a spectrum are its amounts, and its background's size and tilt."""
        return self.linear.estimator(self.count + 2)

    def pixel_amounts(self, products: np.ndarray) -> np.ndarray:
        """From (pixels, rows), less what a background of another exponent leaves in each edge."""
        tilts = np.linspace(-1.2, 1.2, 49)
        known = self.linear.terms[self.count] * np.exp(tilts[:, None] * self.place) @ self.rows().T
        size, tilt = products[:, self.count], products[:, self.count + 1]
        seen = np.divide(tilt, size, out=np.zeros_like(size), where=size > 0)
        known = known / known[:, [self.count]]
        leaks = [np.interp(seen, known[:, -1], leak) for leak in known.T[: self.count]]
        return products[:, : self.count] - size[:, None] * np.transpose(leaks)


def _scattered(rows: np.ndarray, kernel: tuple[np.ndarray, int] | None) -> np.ndarray:
    if kernel is None:
        return rows
    weights, zero = kernel
    padded = np.pad(rows, ((0, 0), (0, zero)), "edge")
    return np.array([np.convolve(row, weights)[zero : zero + rows.shape[1]] for row in padded])


def _likeliest(fits: Iterable[LinearFit]) -> LinearFit:
    return min(fits, key=lambda each: each.cost)


def fit_edges(
    whole: CoreLoss, found: Sequence[Found], optics: Optics, kernel: tuple[np.ndarray, int] | None
) -> EdgeFit:
    """`kernel` is the low loss on the same step, of unit sum, with the index of its zero loss."""
    first, last = min(f.onset for f in found), max(f.onset for f in found)
    spectrum = whole.tempered().between(max(first - _BEFORE_EV, 0.65 * first), last + _AFTER_EV)
    energies, counts, variance = spectrum.energies, spectrum.counts, spectrum.variance
    blur = max(0.7 * spectrum.step, 0.6)
    single = [
        cross_section(f.edge, energies - f.shift, optics, blur) * spectrum.step for f in found
    ]
    shapes = _scattered(np.array(single), kernel)

    envelope = power_law(energies, counts, np.where(energies < first - 4, variance, np.inf))
    place = np.log(energies / np.sqrt(energies[0] * energies[-1]))
    orders = np.arange(2, 8)[:, None]
    bends = np.concatenate(
        [[place**2], np.cos(np.pi * orders * (place - place[0]) / np.ptp(place)) / orders**3]
    )
    sure, solid = [], []
    for each, shape in zip(found, shapes, strict=True):
        edge, axis = each.edge, energies - each.shift
        profile = each.height * edge.profile(axis, each.shape, blur)
        lines = profile - each.height * edge.continuum(axis, each.shape.rise, blur)
        sized = each.height * shape / shape.max()
        sure += [np.gradient(profile) / spectrum.step, lines]
        sure.append(np.gradient(sure[-2]) / spectrum.step)
        sure += [] if kernel else list(plasmon_echoes(axis, sized))
        solid += [0.7 * sized * np.log(np.maximum(axis, 1) / (edge.onset + _PIVOT_EV))]
        solid += list(fine_structure(axis, profile, edge.levels))
        solid += [0.1 * sized * (axis > level) for level in edge.deeper]

    def fit(roughness: float, structure: float) -> LinearFit:
        free = np.concatenate([shapes, [envelope, envelope * place]])
        doubts = np.concatenate([roughness * bends * envelope, sure, structure * np.array(solid)])
        return LinearFit(counts, variance, free, doubts)

    count = len(found)
    for _ in range(3):
        size, tilt = fit(0.1, 1.0).coefficients[count : count + 2]
        envelope = envelope * max(size, 0.1) * np.exp(np.clip(tilt / max(size, 0.1), -1, 1) * place)
    # A real background or solid that seems to fit the smallest scales seldom does. So the errors
    # come from the larger ones, and cover how far their fit lies from the best.
    cautious = _likeliest(fit(*scales) for scales in product((0.03, 0.2), (1.0, 2.5)))
    best = _likeliest([cautious, fit(0.003, 0.1), fit(0.003, 1.0), fit(0.03, 0.1)])
    apart = (best.coefficients - cautious.coefficients)[:count]
    covariance = cautious.covariance(count) + np.outer(apart, apart)
    smooth = slice(count, count + 2 + len(bends))
    background = best.coefficients[smooth] @ best.terms[smooth]
    return EdgeFit(spectrum, best, count, covariance, background, place)
