"""How far the mean of one sample of a random medium may lie from the medium's own.

The sample's mean is its DCT coefficient of order zero. The other low coefficients are nearly
independent and normal, with the medium's spectrum as their variance, so the spectrum is
extrapolated to order zero. Many spectra are weighed by their (Whittle) likelihood: a fine
structure alone, or with coarser patches, columns or layers. The interval is that of the mixture,
so it widens by itself where the sample says little about long scales.
"""

import itertools
import math

import numpy as np

_MOST_TERMS, _LEAST_TERMS = 400, 10
_BAND = 1.0  # in half waves per chord length; the fine structure's spectrum has fallen by there
_FINE_DECAYS = (-0.3, -0.15, 0.0, 0.1, 0.2, 0.35, 0.55, 0.8, 1.2, 2.0, 3.5)
_COARSE_WIDTHS = (1.3, 2.2, 4.0, 8.0)  # in orders
_COARSE_STRENGTHS = (0.7, 2, 5, 12, 30, 80, 250, 1000)
_COARSE_ODDS = 0.5


def mean_half_width(cosines: np.ndarray, chords: np.ndarray) -> float:
    """The 95 % half-width of coefficient zero, from the other orthonormal DCT `cosines`.

    `chords` is the fine structure's typical length along each axis, as a share of the sample's
    extent: infinite where nothing changes along that axis.
    """
    from scipy.optimize import brentq
    from scipy.special import stdtr

    orders = np.indices(cosines.shape).reshape(cosines.ndim, -1).T[1:]
    waves = orders * np.minimum(chords, 1e6)
    radius = np.linalg.norm(waves, axis=1)
    terms = int(np.clip(np.sum(radius < _BAND), _LEAST_TERMS, _MOST_TERMS))
    lowest = np.argsort(radius, kind="stable")[:terms]
    lowest = lowest[radius[lowest] < 1e5]
    power = cosines.ravel()[1:][lowest] ** 2
    if not power.any():
        return math.inf
    spectra, prior = _spectra(orders[lowest], waves[lowest])
    level = (power / spectra).mean(axis=1)
    evidence = np.log(prior) - (np.log(spectra).sum(axis=1) + len(power) * np.log(level)) / 2
    weights = np.exp(evidence - evidence.max())
    likely = weights > 1e-5
    weights, spread = weights[likely] / weights[likely].sum(), np.sqrt(level[likely])

    def excess(half: float) -> float:
        return weights @ stdtr(len(power), half / spread) - 0.975

    return brentq(excess, spread.min(), 13 * spread.max(), rtol=1e-6)


def _spectra(orders: np.ndarray, waves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Candidate spectra at `waves`, each 1 at order zero, and their prior weights."""
    squared = (waves**2).sum(axis=1)
    fine = (1 + np.outer(_FINE_DECAYS, squared / squared.max())) ** -3.0
    varying = np.flatnonzero(waves.any(axis=0))
    shapes, odds = [], []
    for count in range(1, len(varying) + 1):
        for axes in itertools.combinations(varying, count):
            within = ~np.delete(waves, axes, axis=1).any(axis=1)
            order = squared / squared[within].min()
            for width in _COARSE_WIDTHS:
                # The long tail stands for structure at every scale.
                shapes += [within / (1 + order / (3 * width**2)) ** 3]
                shapes += [within / (1 + order / width**2)]
                odds += [3.0 if count == len(varying) else 1.0 if count == 1 else 0.3] * 2
    oblique = _oblique_layers(orders[:, varying])
    shapes += oblique
    odds += [0.2 * sum(odds) / max(len(oblique), 1)] * len(oblique)
    strength = np.array(_COARSE_STRENGTHS)[:, None, None, None]
    mixed = (fine[::3] + strength * np.array(shapes)[:, None]) / (1 + strength)
    prior = np.broadcast_to(np.array(odds)[:, None], mixed.shape[:3]).ravel()
    priors = [np.full(len(fine), 1 / len(fine)), _COARSE_ODDS * prior / prior.sum()]
    return np.vstack([fine, mixed.reshape(-1, len(waves))]), np.concatenate(priors)


def _oblique_layers(orders: np.ndarray) -> list[np.ndarray]:
    """Spectra that lie along one line, which the sample's finite size blurs."""
    ndim = orders.shape[1]
    lines = [line for line in np.ndindex((7,) * ndim) if sum(line) == 6 and max(line) < 6]
    squared = (orders**2).sum(axis=1)
    mirrored = 0.5 ** (np.count_nonzero(orders, axis=1) - 1)  # a cosine shares its wave's power
    shapes = []
    for line in lines:
        beside = squared - (orders @ line) ** 2 / np.dot(line, line)
        # Twice as wide as the true ridge, to span the gaps between lines, so half as high.
        ridge = mirrored / 2 / (1 + beside / 1.5) ** 2
        shapes += [ridge / (1 + squared / (3 * width**2)) ** 3 for width in _COARSE_WIDTHS[2:]]
    return shapes
