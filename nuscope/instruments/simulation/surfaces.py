"""Specimens for a probe microscope, and what a tip makes of them. Lengths are in nm."""

from typing import Literal, get_args

import numpy as np
from scipy import ndimage

Sample = Literal["grating", "fibril", "residues", "flat"]
SAMPLES: tuple[Sample, ...] = get_args(Sample)
BANDING_NM = 67.0
_PITCH_NM, _WALL_NM, _EDGE_ROUGHNESS_NM = 1000.0, 30.0, 6.0
_FIBRIL_SPACING_NM, _FIBRIL_RADIUS_NM, _BAND_DEPTH = 900.0, 160.0, 0.15
_ROUGHNESS_NM = 0.12
_TILE, _CELL_NM = 512, 10.0


class Surface:
    """Endless, slightly tilted specimens whose features are about `relief_nm` high."""

    def __init__(self, seed: int, relief_nm: float) -> None:
        rng = np.random.default_rng([seed, 2])
        self._relief_nm = relief_nm
        self._fine, self._coarse = (_texture(rng, cells) for cells in (2.0, 7.0))
        self._tilt = rng.uniform(-2e-3, 2e-3, 2)
        self._grating_turn = rng.uniform(-0.15, 0.15)
        self._fibril_turn = rng.uniform(0.15, 0.6) * rng.choice([-1, 1])

    def heights(self, sample: str, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        fine = _sampled(self._fine, y, x)
        if sample == "grating":
            across = x * np.cos(self._grating_turn) + y * np.sin(self._grating_turn)
            inside = np.abs((across + _EDGE_ROUGHNESS_NM * fine) % _PITCH_NM - _PITCH_NM / 2)
            shape = np.clip((inside - _PITCH_NM / 4) / _WALL_NM + 0.5, 0, 1)
        elif sample == "fibril":
            cos, sin = np.cos(self._fibril_turn), np.sin(self._fibril_turn)
            along, across = x * cos + y * sin, y * cos - x * sin
            aside = (across % _FIBRIL_SPACING_NM - _FIBRIL_SPACING_NM / 2) / _FIBRIL_RADIUS_NM
            gaps = (1 + np.cos(2 * np.pi * along / BANDING_NM)) / 2
            shape = np.sqrt(np.clip(1 - aside**2, 0, 1)) * (1 - _BAND_DEPTH * gaps)
        elif sample == "residues":
            lumps = _sampled(self._coarse, y, x) + 0.15 * fine
            shape = 0.8 * np.tanh(1.5 * np.clip(lumps - 1, 0, None))
        else:
            shape = np.zeros_like(fine)
        slope = self._tilt[0] * (y - y.mean()) + self._tilt[1] * (x - x.mean())
        return self._relief_nm * shape + _ROUGHNESS_NM * fine + slope


def dilated(heights: np.ndarray, step_nm: float, radius_nm: float) -> np.ndarray:
    """The height of a parabolic tip that touches each row of `heights`."""
    reach = int(min(np.sqrt(2 * radius_nm * np.ptp(heights)) / step_nm + 1, heights.shape[1] / 4))
    tip = -((np.arange(-reach, reach + 1) * step_nm) ** 2) / (2 * radius_nm)
    return ndimage.grey_dilation(heights, structure=tip[None], mode="nearest")


def _texture(rng: np.random.Generator, cells: float) -> np.ndarray:
    smooth = ndimage.gaussian_filter(rng.standard_normal((_TILE, _TILE)), cells, mode="wrap")
    return smooth / smooth.std()


def _sampled(texture: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    return ndimage.map_coordinates(texture, [y / _CELL_NM, x / _CELL_NM], order=1, mode="grid-wrap")
