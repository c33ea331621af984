"""The lattice of a real-space image."""

from dataclasses import replace
from itertools import product

import cv2
import numpy as np

from nuscope.analyze.crystal.kernels.indexing import Box, Lattice, fit_lattice, index_peaks
from nuscope.analyze.crystal.kernels.reflections import (
    detection_threshold,
    find_peaks,
    flat_taper,
    refine_waves,
)
from nuscope.analyze.kernels.fourier import power_spectrum, windowed

_REFINED = 40
_LEAKAGE = 0.03  # bins by which a peak pulls its neighbour, times their distance cubed
_SHARED_NOISE = 1.3
_STUDENT_3 = 3.18 / 1.96  # four quarters give three degrees of freedom


def image_lattice(image: np.ndarray, power: np.ndarray, *, bars: bool = False) -> Lattice | None:
    """The lattice in cycles a pixel, or None if the image has no significant periodicity.

    `power` is its `power_spectrum`. With `bars`, peaks as faint as the pixelation of sharp edges
    are ignored. The doubts cover noise and, where the image's quarters disagree by more, their
    scatter.
    """
    peaks = find_peaks(power)
    if not len(peaks):
        return None
    if bars:
        pixelation = min(2.5 * np.hypot(*(peaks.at[0] / image.shape)), 0.3) ** 2
        peaks = peaks[peaks.power > pixelation * peaks.power[0]]
    rough = index_peaks(peaks, image.shape)
    if len(rough.peaks) < 3 and rough.peaks.snr.max() < 2 * detection_threshold(image.size):
        return None
    if (box := crystal_box(image, power, rough.peaks.at[:3])) is not None:
        part = image_lattice(image[box], power_spectrum(image[box]), bars=bars)
        if part is not None and part.rank >= rough.rank:
            return replace(part, explained=min(part.explained, rough.explained), box=box)
    spacing = np.hypot(*rough.basis.T).min()
    kept = slice(
        _REFINED if np.linalg.matrix_rank(rough.indices[:_REFINED]) == rough.rank else None
    )
    measured = refine_waves(image, rough.peaks[kept], flat_taper(rough.basis))
    lattice = replace(fit_lattice(rough.indices[kept], measured), explained=rough.explained)
    # Counting noise lies on the columns, so the errors of different reflections go together.
    shared = _shared_by_harmonics(lattice) if bars else _SHARED_NOISE
    lattice = replace(lattice, doubts=shared * lattice.doubts)
    lattice = lattice.doubting(lattice.basis[None] * _LEAKAGE / spacing**4)
    if spacing >= 8:
        lattice = lattice.doubting(_distortion(image, lattice))
    return lattice.scaled(1 / np.array(image.shape))


def _shared_by_harmonics(lattice: Lattice) -> float:
    """By how much a grating's errors exceed those of independent peaks in even noise.

    Rough edges shift all harmonics alike, so together they tell no more than the best one in each
    direction; and all of that noise is in their phase, not half.
    """
    weights = (lattice.indices**2).sum(axis=1) / (lattice.peaks.error**2).sum(axis=1)
    return float(np.sqrt(2 * weights.sum() / np.sort(weights)[-lattice.rank :].sum()))


def crystal_box(image: np.ndarray, power: np.ndarray, waves: np.ndarray) -> Box | None:
    """Where the waves (in bins) are, if that is a small part of the image: the rest adds noise."""
    top = np.rint(waves[0]).astype(int) + np.array(power.shape) // 2
    around = power[
        tuple(((top + 2 * np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])) % power.shape).T)
    ]
    if around.mean() < 0.04 * power[tuple(top)]:  # a sharp peak fills the frame
        return None
    period = 1 / np.hypot(*(waves / image.shape).T).min()
    grid = [max(int(size / period), 4) for size in image.shape]
    values = windowed(image, 0)
    strength = sum(np.abs(envelope(values, wave / image.shape, grid, 1.5)) ** 2 for wave in waves)
    bright = np.asarray(strength > 0.25 * np.max(strength), np.uint8)
    _, parts, boxes, _ = cv2.connectedComponentsWithStats(bright)
    left, top, width, height, _ = boxes[parts.flat[np.argmax(strength)]].tolist()
    found = slice(top, top + height), slice(left, left + width)
    y, x = (
        slice(max((at.start - 1) * size // n, 0), min((at.stop + 1) * size // n, size))
        for at, size, n in zip(found, image.shape, grid, strict=True)
    )
    return (y, x) if 32**2 < image[y, x].size < 0.4 * image.size else None


def envelope(values: np.ndarray, wave: np.ndarray, grid: list[int], blur: float) -> np.ndarray:
    """A wave's local complex amplitude on a coarse grid; `blur` is in steps of that grid."""
    down, across = (
        np.exp(
            -0.5 * (((np.arange(size) + 0.5) * n / size - 0.5 - np.arange(n)[:, None]) / blur) ** 2
        )
        for size, n in zip(values.shape, grid, strict=True)
    )
    down, across = (
        (
            weights
            / weights.sum(axis=1, keepdims=True)
            * np.exp(-2j * np.pi * k * np.arange(weights.shape[1]))
        ).astype(np.complex64)
        for weights, k in zip((down, across), wave, strict=True)
    )
    return down @ (values @ np.ascontiguousarray(across.T).view(np.float32)).view(np.complex64)


def _distortion(image: np.ndarray, lattice: Lattice) -> np.ndarray:
    """Doubts from the differences between the image's quarters that noise does not explain."""
    rows, columns = (size // 2 for size in image.shape)
    ratio = np.array([rows, columns]) / image.shape
    indices, strong = lattice.indices[:8], lattice.peaks[:8]
    start = replace(strong, at=indices @ lattice.basis * ratio, noise=4 * strong.noise)
    quarters = []
    for top, left in product((0, rows), (0, columns)):
        found = refine_waves(image[top : top + rows, left : left + columns], start, 1.0)
        clear = (found.snr > 10) & (found.power > 0.1 * strong.power)
        if clear.any() and np.linalg.matrix_rank(indices[clear]) == lattice.rank:
            quarters.append(fit_lattice(indices[clear], found[clear]))
    if len(quarters) < 3:
        return lattice.doubts[:0]
    changes = np.array([quarter.basis for quarter in quarters]) / ratio
    changes -= changes.mean(axis=0)
    noise = np.mean([np.sum((quarter.doubts / ratio) ** 2) for quarter in quarters])
    variance = np.sum(changes**2) / (len(quarters) - 1)
    excess = max(0.0, 1 - 3 * noise / (variance + 1e-30))
    return changes * _STUDENT_3 * np.sqrt(excess / (len(quarters) * (len(quarters) - 1)))
