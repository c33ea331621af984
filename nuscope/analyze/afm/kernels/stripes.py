"""Stripes: one pure wave over the whole scan, as hum or vibration makes and a specimen does not."""

from dataclasses import dataclass

import cv2
import numpy as np

from nuscope.analyze.kernels.fourier import power_spectrum, taper
from nuscope.analyze.kernels.parabola import summit
from nuscope.analyze.kernels.peaks import local_maxima

_PROMINENCE = 60.0
_LEAST_CYCLES = 4
_KIN = 0.004  # the power, beside the main wave's, at which another one counts


@dataclass(frozen=True)
class Wave:
    """`frequency` is in cycles a pixel (y, x), and `pattern` is the wave itself."""

    frequency: tuple[float, float]
    amplitude: float
    pattern: np.ndarray


def find_wave(rest: np.ndarray, mask: np.ndarray, least: float) -> Wave | None:
    """The strongest wave of at least this amplitude in levelled heights, unless a pattern's."""
    values = np.where(mask, rest, 0).astype(np.float32)
    waves = (find(values, mask) for find in (_plane_wave, _wave_in_rows))
    strong = (wave for wave in waves if wave is not None and wave.amplitude >= least)
    return next((wave for wave in strong if _is_everywhere(values, mask, wave)), None)


def _prominent(power: np.ndarray) -> np.ndarray:
    """The narrow peaks of a centred spectrum, strongest first, in cycles an image: (peaks, 2)."""
    around = np.exp(cv2.blur(np.log(power + 1e-9 * power.max() + 1e-37), (13, 13)))
    cycles = local_maxima(power, _PROMINENCE * around, 2) - np.array(power.shape) // 2
    # Offsets between rows lie along the y axis, and are not stripes.
    return cycles[(np.hypot(*cycles.T) >= _LEAST_CYCLES) & (cycles[:, 1] > 0)]


def _plane_wave(values: np.ndarray, mask: np.ndarray) -> Wave | None:
    power = power_spectrum(values)
    peaks = _prominent(power)
    if not len(peaks):
        return None
    frequency, step = peaks[0] / np.array(values.shape), 0.4 / np.array(values.shape)
    for _ in range(4):
        by_y, by_x = (
            _turns(f + s * np.arange(-1, 2), n)
            for f, s, n in zip(frequency, step, values.shape, strict=True)
        )
        sums = np.abs(by_y @ (values @ by_x.T))
        frequency += step * [summit(*sums[:, 1]), summit(*sums[1])]
        step /= 2.5
    by_y, by_x = (_turns(np.array([f]), n)[0] for f, n in zip(frequency, values.shape, strict=True))
    amplitude = 2 * (by_y @ (values @ by_x)) / mask.sum()
    pattern = np.outer(amplitude * by_y.conj(), by_x.conj()).real
    # A lattice has other waves about as strong, and a grating has harmonics.
    left = power_spectrum(values - (pattern * mask).astype(np.float32))
    centre = np.array(values.shape) // 2
    others = _prominent(left)
    strengths = left[tuple((others + centre).T)] / power[tuple(peaks[0] + centre)]
    ratios = others @ peaks[0] / (peaks[0] @ peaks[0])
    harmonic = np.hypot(*(others - np.rint(ratios)[:, None] * frequency * values.shape).T) < 1.5
    if (strengths[harmonic & (ratios > 1.5)] > _KIN).any() or (strengths > 0.05).sum() > 1:
        return None
    return Wave(tuple(frequency), abs(amplitude), pattern)


def _wave_in_rows(values: np.ndarray, mask: np.ndarray) -> Wave | None:
    """A wave of one frequency whose phase starts anew in each row."""
    width = values.shape[1]
    power = (
        np.abs(np.fft.rfft(values[:: len(values) // 128 + 1] * taper(width), 4 * width)) ** 2
    ).mean(axis=0)
    around = np.exp(cv2.blur(np.log(power[:, None] + 1e-300), (1, 81)))[:, 0]
    first = 8 * _LEAST_CYCLES
    if len(power) <= first + 2:
        return None
    at = first + int(np.argmax((power / around)[first:-1]))
    if power[at] < 8 * around[at]:
        return None
    frequency = (at + float(summit(*power[at - 1 : at + 2]))) / (4 * width)
    turns = _turns(np.array([frequency]), width)[0]
    by_row = values @ turns
    if abs(np.vdot(by_row[1:], by_row[:-1])) > 0.7 * np.vdot(by_row, by_row).real:
        return None  # in step from row to row, so it is the plane wave of a pattern
    amplitude = 2 * float(np.abs(by_row).sum() / mask.sum())
    if (
        np.median(np.abs(np.abs(by_row) * 2 / np.maximum(mask.sum(axis=1), 1) - amplitude))
        > 0.2 * amplitude
    ):
        return None
    return Wave(
        (0.0, frequency),
        amplitude,
        np.outer(amplitude * np.exp(1j * np.angle(by_row)), turns.conj()).real,
    )


def _turns(frequencies: np.ndarray, size: int) -> np.ndarray:
    return np.exp(-2j * np.pi * np.outer(frequencies, np.arange(size))).astype(np.complex64)


def _is_everywhere(values: np.ndarray, mask: np.ndarray, wave: Wave) -> bool:
    """A banded fibril is periodic too, but only where it lies."""
    tiles = [
        cv2.resize(np.asarray(part, np.float32), (4, 4), interpolation=cv2.INTER_AREA)
        for part in (values * wave.pattern, mask * wave.pattern**2)
    ]
    seen = tiles[1] > 0.1 * tiles[1].max()
    return bool((np.abs(tiles[0][seen] / tiles[1][seen] - 1) < 0.5).mean() > 0.9)
