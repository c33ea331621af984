"""How sharp an image is, and where in a sweep the sharpness peaks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from nuscope.analyze.kernels.registration import band_pass, overlap_window, spectrum

_NOISE_CYCLES = 0.42


@dataclass(frozen=True)
class Sharpness:
    """A score with its standard error from the image's noise."""

    value: float
    error: float

    @property
    def blur(self) -> float:
        """What grows as the square of the defocus, for features that are roughly Gaussian."""
        return max(self.value, self.error, 1e-30) ** -0.5

    @property
    def blur_error(self) -> float:
        return 0.5 * self.blur * self.error / max(self.value, self.error, 1e-30)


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


@dataclass(frozen=True)
class Pair:
    """Two scores, taken `arm` below and above `middle`."""

    middle: float
    arm: float
    below: Sharpness
    above: Sharpness


def sharpness(image: np.ndarray) -> Sharpness:
    """The energy of an image's gradient over its squared mean, less what white noise gives.

    The image is first smoothed by a Gaussian of 0.7 pixels, and its shading is dropped. The
    noise is read beyond 0.42 cycles a pixel, so an empty field scores zero within its error.
    """
    window, weights, outer = _filters(image.shape)
    waves = spectrum(image, window)
    # Counting noise is greatest on the bright features themselves, so it is taken pixel by pixel.
    noise = fft.irfft2(waves * outer, image.shape).astype(float) ** 2 / outer.mean()
    detail = fft.irfft2(waves * weights, image.shape).astype(float)
    power = np.vdot(detail, fft.irfft2(waves, image.shape)) - noise.sum() * weights.mean()
    variance = (
        4 * np.vdot(detail**2, noise)
        + 2 / 3 * np.sum(noise**2) * weights.mean() ** 2 / outer.mean()
    )
    scale = max(float(np.vdot(image.astype(np.float32), window)) ** 2, 1e-30)
    return Sharpness(float(power / scale), float(np.sqrt(variance) / scale))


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


def balance(pairs: Sequence[Pair], curvature: float) -> tuple[float, float]:
    """The focus about which the pairs are equally blurred, and its standard error.

    That holds at the focus whatever the curve's form, so the parabola only scales a correction,
    and an eighth of each correction counts as error.
    """
    estimates, weights = [], []
    for pair in pairs:
        slope = 4 * curvature * pair.arm
        correction = (pair.below.blur - pair.above.blur) / slope
        noise = np.hypot(pair.below.blur_error, pair.above.blur_error) / slope
        estimates.append(pair.middle + correction)
        weights.append(1 / (noise**2 + (correction / 8) ** 2 + (1e-6 * pair.arm) ** 2))
    return float(np.average(estimates, weights=weights)), float(sum(weights) ** -0.5)


@lru_cache(4)
def _filters(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    cycles = np.hypot(fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1]))
    weights = (cycles**2 * band_pass(shape)).astype(np.float32)
    return overlap_window(shape), weights, cycles > _NOISE_CYCLES
