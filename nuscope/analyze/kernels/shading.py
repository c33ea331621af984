"""Shading, which would match itself at no shift whatever the specimen does."""

import numpy as np
from numpy.polynomial.legendre import legvander

from nuscope.analyze.kernels.registration import overlap_window, refine_peak, spectrum

_DEGREE = 4
_LEAST_STRENGTH = 3.0
_MISFIT = 5e-3  # of a vignette's depth: what a polynomial leaves of it
_ROUNDING = 1e-6


def _smooth_part(image: np.ndarray) -> np.ndarray:
    """The best polynomial surface."""
    down, across = (
        np.linalg.qr(legvander(np.linspace(-1, 1, size), _DEGREE))[0] for size in image.shape
    )
    return down @ (down.T @ image @ across) @ across.T


def ramp(image: np.ndarray) -> np.ndarray:
    """The plane through an image, about its mean. It looks the same at any shift, so it can be
    taken from every frame without moving any."""
    down, across = (
        np.polyfit(np.arange(len(profile)), profile, 1)[0] * np.arange(len(profile))
        for profile in (image.mean(axis=1, dtype=float), image.mean(axis=0, dtype=float))
    )
    return np.add.outer(down - down.mean(), across - across.mean(), dtype=np.float32)


def steep_ramp(image: np.ndarray) -> np.ndarray | None:
    """The `ramp`, if it outweighs all else; a lesser one may be of the scene's broad features."""
    plane = ramp(image)
    return plane if np.abs(plane).mean() > np.abs(image - plane - image.mean()).mean() else None


def share_features(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> bool:
    """Whether two aligned images have more in common than smooth shading."""
    shading, window = _smooth_part(second), overlap_window(first.shape)
    details = first - _smooth_part(first), second - shading
    if details[1].std() <= _MISFIT * np.ptp(shading - ramp(shading)) + _ROUNDING * np.ptp(shading):
        return False
    cross = weights * spectrum(details[0], window) * spectrum(details[1], window).conj()
    return refine_peak(cross, first.shape).strength > _LEAST_STRENGTH
