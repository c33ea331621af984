"""Naming a scan's faults, each judged with those before it taken away."""

from dataclasses import dataclass

import cv2
import numpy as np

from nuscope.analyze.afm.kernels import rows
from nuscope.analyze.afm.kernels.ground import Ground, find_ground, polynomial, row_means, sample
from nuscope.analyze.afm.kernels.scars import find_scars, without_scars
from nuscope.analyze.afm.kernels.stripes import find_wave

_BLOCKS = 8
_LEAST_SHARE = 0.2  # of the background's scatter
_CHANCE = 18.0  # the variance ratio that a rough surface does not reach by itself
_MOST_WAVES = 3
_SPECIMEN_SHARE, _LOUDEST_HUM_NM = 0.8, 3.0


@dataclass(frozen=True)
class Fault:
    """`size` is in the heights' unit. A `doubtful` fault may be the specimen's own shape."""

    name: str
    size: float
    doubtful: bool = False


@dataclass(frozen=True)
class Diagnosis:
    """`degree` is that of the polynomial that the background needs; 0 if it is level."""

    faults: list[Fault]
    degree: int
    ground: Ground


def diagnose(heights: np.ndarray, ground: Ground | None = None) -> Diagnosis:
    """The faults of a scan. A `ground` that is already known saves finding it again."""
    faults = []
    if scars := find_scars(heights):
        faults.append(Fault("scars", float(np.median([abs(scar.height) for scar in scars]))))
        heights = without_scars(heights, scars)
    ground = ground or find_ground(heights)
    flat, mask = heights - ground.steps, ground.mask
    surfaces = [polynomial(flat, mask, degree) for degree in (1, 2, 3)]
    rest = flat - surfaces[-1]
    offsets = row_means(rest, mask)
    if jumping := rows.rows_jump(heights, ground.floor):
        rest -= offsets[:, None]
        regular = rows.repeats(row_means(heights - surfaces[-1], np.ones_like(mask)))
        size = float(offsets.std() or np.std(heights.mean(axis=1)))
        faults.append(Fault("stripes" if regular else "row_offsets", size, regular))
    degree = _degree_needed(surfaces, rest, ground, offsets * jumping)
    if degree:
        plane = polynomial(surfaces[degree - 1], np.ones_like(mask), 1)
        if degree == 1 or _stands_out(plane, rest, ground, offsets * jumping):
            faults.append(Fault("tilt", float(np.ptp(plane))))
        if degree > 1:
            faults.append(Fault("bow", float(np.ptp(surfaces[degree - 1] - plane))))
    if wave := find_wave(rest, mask, _LEAST_SHARE * ground.scatter + ground.floor):
        share = wave.amplitude**2 / 2 / np.var(sample(rest))
        doubtful = share > _SPECIMEN_SHARE and wave.amplitude > _LOUDEST_HUM_NM
        faults.append(Fault("stripes", wave.amplitude, bool(doubtful)))
    return Diagnosis(faults, degree, ground)


def _degree_needed(
    surfaces: list[np.ndarray], rest: np.ndarray, ground: Ground, offsets: np.ndarray
) -> int:
    for degree in (3, 2, 1):
        term = surfaces[degree - 1] - surfaces[degree - 2] if degree > 1 else surfaces[0]
        if _stands_out(term, rest, ground, offsets, degree + 1):
            return degree
    return 0


def _stands_out(
    term: np.ndarray, rest: np.ndarray, ground: Ground, offsets: np.ndarray, freedom: int = 2
) -> bool:
    """Whether a fitted shape is large enough to matter, and more than chance would fit."""
    covered, sums = (
        cv2.resize(np.asarray(part, np.float32), (_BLOCKS, _BLOCKS), interpolation=cv2.INTER_AREA)
        for part in (ground.mask, rest * ground.mask)
    )
    blocks = np.sum(sums**2 / np.maximum(covered, 1e-9)) / covered.sum()
    chance = _CHANCE * freedom * blocks / _BLOCKS**2
    least = max(chance, (_LEAST_SHARE * ground.scatter) ** 2, (10 * ground.floor) ** 2)
    # Row offsets that wander make shapes of their own, but along y alone.
    wander = np.var([part.mean() for part in np.array_split(offsets, _BLOCKS)])
    few = term[:: len(term) // 64 + 1, :: term.shape[1] // 64 + 1]
    return bool(few.var(axis=1).mean() > least or few.var() > least + 2 * _CHANCE * wander)


def without_stripes(heights: np.ndarray, ground: Ground) -> np.ndarray:
    for _ in range(_MOST_WAVES):
        flat = heights - ground.steps
        rest = flat - polynomial(flat, ground.mask, 3)
        rest -= row_means(rest, ground.mask)[:, None]
        wave = find_wave(rest, ground.mask, _LEAST_SHARE * ground.scatter + ground.floor)
        if wave is None:
            break
        heights = heights - wave.pattern
    return heights
