"""Stripes: one pure wave over the whole scan, as hum or vibration makes and a specimen does not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from nuscope.analyze.afm.kernels.heights import sample
from nuscope.analyze.kernels.fourier import power_spectrum, taper
from nuscope.analyze.kernels.levels import robust_sigma
from nuscope.analyze.kernels.parabola import summit
from nuscope.analyze.kernels.peaks import local_maxima

MOST_WAVES = 3
_PROMINENCE = 60.0
_LEAST_CYCLES = 4
_IN_STEP = 1.0  # cycles across the scan, from a harmonic of the bars
_LEAST_SEEN = 0.5  # through narrower slits, a wave looks like those a harmonic away
_KIN = 0.004  # the power, beside the main wave's, at which another one counts


@dataclass(frozen=True)
class Wave:
    """`pattern` is the wave itself. A plane wave has so many `cycles` across the scan (y, x).

    A `doubtful` one may be the shape of a grating's bars.
    """

    amplitude: float
    pattern: np.ndarray
    cycles: np.ndarray | None = None
    doubtful: bool = False


def find_wave(rest: np.ndarray, mask: np.ndarray, steps: np.ndarray, least: float) -> Wave | None:
    """The strongest wave of at least this amplitude in levelled heights, unless a pattern's.

    `steps` are the terraces that were taken from the heights.
    """
    values = rest * mask
    for wave in _waves(values, mask, least):
        everywhere = _is_everywhere(values, mask, wave)
        if everywhere and not _is_the_specimens(rest, mask, wave):
            return wave
        if (miss := _from_harmonics(rest + steps, wave)) is not None:
            sure = everywhere and miss > _IN_STEP and mask.mean() > _LEAST_SEEN
            return replace(wave, doubtful=not sure)
    return None


def _from_harmonics(heights: np.ndarray, wave: Wave) -> float | None:
    """How far a plane wave is from those of the bars, in cycles; None but on a line grating."""
    if wave.cycles is None:
        return None
    bars = _plane_wave(heights - heights.mean(), np.ones(heights.shape, bool), wave.amplitude)
    if bars is None or bars.cycles is None:
        return None
    if bars.amplitude < max(3 * wave.amplitude, float(sample(heights).std())):
        return None
    order = np.rint(wave.cycles @ bars.cycles / (bars.cycles @ bars.cycles))
    return float(np.hypot(*(wave.cycles - order * bars.cycles)))


def _waves(values: np.ndarray, mask: np.ndarray, least: float) -> Iterator[Wave]:
    found = (find(values, mask, least) for find in (_plane_wave, _wave_in_rows))
    return (wave for wave in found if wave is not None and wave.amplitude >= least)


def waves_in_slopes(heights: np.ndarray) -> np.ndarray | float:
    """A first guess of the stripes that are steep enough to hide edges. It needs no background."""
    waves: np.ndarray | float = 0.0
    for _ in range(MOST_WAVES):
        if not rows_are_wavy(heights - waves):
            break
        slopes, gentle = _gentle_slopes(heights - waves)
        spread = robust_sigma(sample(slopes)[sample(gentle)])
        for wave in _waves(slopes, gentle, 0.3 * spread):
            if robust_sigma(sample(slopes - wave.pattern)[sample(gentle)]) < 0.9 * spread:
                summed = np.cumsum(wave.pattern, axis=1)
                waves += summed - summed.mean(axis=1, keepdims=True)
                break
        else:
            break
    return waves


def rows_are_wavy(heights: np.ndarray) -> bool:
    """A few rows tell quickly whether all are worth a look."""
    return _row_frequency(_gentle_slopes(_few_rows(heights))[0]) is not None


def _few_rows(values: np.ndarray) -> np.ndarray:
    return values[:: len(values) // 64 + 1]


def _gentle_slopes(heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rise to each pixel from the one before, less the usual, with zeros on features' edges."""
    slopes = np.diff(heights, prepend=heights[:, :1])
    slopes -= np.median(sample(slopes))
    gentle = np.abs(slopes) <= 4 * robust_sigma(sample(slopes))
    return slopes * gentle, gentle


def _prominent(power: np.ndarray, least: float) -> np.ndarray:
    """A centred spectrum's narrow peaks above `least`, strongest first, in cycles an image."""
    centre = np.array(power.shape) // 2
    if power.max() <= least:
        return np.zeros((0, 2), int)
    cycles = local_maxima(power, least, 2) - centre
    # Offsets between rows lie along the y axis, and are not stripes.
    cycles = cycles[(np.hypot(*cycles.T) >= _LEAST_CYCLES) & (cycles[:, 1] > 0)]
    y, x = ((cycles + centre)[..., None] + np.arange(-6, 7)).transpose(1, 0, 2)
    around = power[y[:, :, None] % len(power), x[:, None] % power.shape[1]]
    usual = np.exp(np.log(around.astype(float) + 1e-9 * float(power.max())).mean(axis=(1, 2)))
    return cycles[around[:, 6, 6] > _PROMINENCE * usual]


def _plane_wave(values: np.ndarray, mask: np.ndarray, least: float) -> Wave | None:
    power, seen = power_spectrum(values), np.count_nonzero(mask)
    peaks = _prominent(power, (0.25 * least * seen / mask.size) ** 2)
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
    amplitude = 2 * _summed(values, frequency) / int(seen)
    pattern = np.outer(amplitude * by_y.conj(), by_x.conj()).real
    return Wave(float(abs(amplitude)), pattern, frequency * values.shape)


def _is_the_specimens(rest: np.ndarray, mask: np.ndarray, wave: Wave) -> bool:
    """A lattice has other waves about as strong, and a grating has harmonics.

    The feedback also settles after each bar of a grating, in step with the bars themselves.
    """
    if wave.cycles is None:
        return False
    in_features = 2 * abs(_summed(rest, wave.cycles / rest.shape)) / rest.size
    if in_features > max(3 * wave.amplitude, 0.05 * float(sample(rest).std())):
        return True
    values = rest * mask
    left, own = (
        power_spectrum(values - wave.pattern * mask),
        (wave.amplitude * mask.mean() / 2) ** 2,
    )
    others = _prominent(left, _KIN * own)
    strengths = left[tuple((others + np.array(values.shape) // 2).T)] / own
    orders = np.rint(others @ wave.cycles / (wave.cycles @ wave.cycles))
    harmonic = (orders > 1) & (np.hypot(*(others - orders[:, None] * wave.cycles).T) < 1.5)
    return bool(harmonic.any() or (strengths > 0.05).sum() > 1)


def _row_frequency(values: np.ndarray) -> float | None:
    """That of the clearest narrow peak in the mean spectrum of these rows, in cycles a pixel."""
    width = values.shape[1]
    power = (np.abs(np.fft.rfft(values * taper(width), 4 * width)) ** 2).mean(axis=0, dtype=float)
    first = 4 * _LEAST_CYCLES
    if len(power) <= first + 2 or not power.any():
        return None
    around = np.exp(cv2.blur(np.log(power[:, None] + 1e-14 * power.max()), (1, 81)))[:, 0]
    at = first + int(np.argmax((power / around)[first:-1]))
    if power[at] < 4 * around[at]:
        return None
    return (at + float(summit(*power[at - 1 : at + 2]))) / (4 * width)


def _wave_in_rows(values: np.ndarray, mask: np.ndarray, least: float) -> Wave | None:
    """A wave of one frequency whose phase starts anew in each row."""
    frequency = _row_frequency(_few_rows(values))
    if frequency is None or frequency * values.shape[1] < 2 * _LEAST_CYCLES:
        return None
    turns = _turns(np.array([frequency]), values.shape[1])[0]
    by_row = values @ turns
    if abs(np.vdot(by_row[1:], by_row[:-1])) > 0.7 * np.vdot(by_row, by_row).real:
        return None  # in step from row to row, so it is the plane wave of a pattern
    amplitude = 2 * float(np.abs(by_row).sum() / mask.sum())
    amplitudes = 2 * np.abs(by_row) / np.maximum(mask.sum(axis=1), 1)
    if amplitude < least or np.median(np.abs(amplitudes - amplitude)) > 0.2 * amplitude:
        return None
    return Wave(amplitude, np.outer(amplitude * np.exp(1j * np.angle(by_row)), turns.conj()).real)


def _summed(values: np.ndarray, frequency: np.ndarray) -> complex:
    by_y, by_x = (_turns(np.array([f]), n)[0] for f, n in zip(frequency, values.shape, strict=True))
    return complex(by_y @ (values @ by_x))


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
