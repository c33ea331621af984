"""How sharp an image is, and where in a sweep the sharpness peaks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from nuscope.analyze.kernels.registration import band_pass, spectrum, taper

_NOISE_CYCLES = 0.42
_WINDOW_TIES = 1.3  # a window ties neighbouring frequencies together


@dataclass(frozen=True)
class Sharpness:
    """A score with its standard error from the image's noise."""

    value: float
    error: float

    @property
    def blur(self) -> float:
        """What grows as the square of the defocus, for features that are roughly Gaussian."""
        return max(self.value, self.error, 1e-30) ** (-2 / 3)

    @property
    def blur_error(self) -> float:
        return 2 / 3 * self.blur * self.error / max(self.value, self.error, 1e-30)


@dataclass(frozen=True)
class Parabola:
    """blur = floor + curvature × (focus - vertex)²."""

    vertex: float
    floor: float
    curvature: float

    @property
    def width(self) -> float:
        """The defocus that doubles the blur."""
        return float(np.sqrt(max(self.floor, 0) / self.curvature))


def sharpness(image: np.ndarray) -> Sharpness:
    """The power of an image's detail over its squared mean, less what white noise gives.

    Each frequency counts in proportion to itself, up to about a fifth of a cycle a pixel. The
    noise is read beyond 0.42 cycles a pixel, so an empty field scores zero within its error.
    """
    window, weights, outer = _filters(image.shape)
    power = np.abs(spectrum(image, window)).astype(float) ** 2
    noise = power[outer].mean()
    scale = max(float(np.vdot(image.astype(np.float32), window)) ** 2, 1e-30)
    variance = np.sum(weights**2 * np.maximum(2 * power - noise, noise)) * noise
    variance += (noise * weights.sum()) ** 2 / outer.sum()
    value = np.sum(weights * (power - noise))
    return Sharpness(float(value / scale), float(np.sqrt(_WINDOW_TIES * variance) / scale))


def stands_out(scores: Sequence[Sharpness]) -> bool:
    """Whether the best score is well above both its noise and the worst score."""
    best, worst = (pick(scores, key=lambda score: score.value) for pick in (max, min))
    lead = best.value - max(worst.value, 0)
    return lead > max(6 * np.hypot(best.error, worst.error), 0.1 * best.value)


def through(positions: Sequence[float], scores: Sequence[Sharpness]) -> Parabola | None:
    """The parabola through three scores' blur, if it has a minimum."""
    middle = positions[1]
    offsets = np.array(positions) - middle
    a, b, c = np.linalg.solve(np.vander(offsets), [score.blur for score in scores])
    return Parabola(middle - b / (2 * a), c - b**2 / (4 * a), a) if a > 0 else None


@lru_cache(4)
def _filters(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    cycles = np.hypot(fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1]))
    return taper(shape), cycles * band_pass(shape), cycles > _NOISE_CYCLES
