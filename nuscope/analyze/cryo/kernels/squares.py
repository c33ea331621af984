"""What the inside of one grid square shows: its level, and what is darker or brighter."""

from dataclasses import dataclass

import cv2
import numpy as np

from nuscope.analyze.kernels.levels import robust_sigma

_SIGNIFICANT = 4.5
_DARKER, _BRIGHTER = 0.15, 0.025
_LEAST_HOLES = 6
_AS_BRIGHT = 0.01
_LEAST_WITNESSES = 4  # further empty squares that uneven light must explain


@dataclass(frozen=True)
class Level:
    """A grey level above the bars', with its standard error."""

    mean: float
    error: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Level":
        return cls(float(values.mean()), float(values.std() / np.sqrt(values.size)))

    def reaches(self, other: "Level") -> bool:
        margin = max(_AS_BRIGHT * other.mean, 3 * np.hypot(self.error, other.error))
        return self.mean > other.mean - margin


@dataclass(frozen=True)
class Square:
    """`ice` is most of the square or, in a `holey` foil, its holes; `top` its brightest tenth.

    `dark` and `bright` are the shares of the area that stand out, the latter up to `peak`.
    """

    ice: Level
    top: Level
    dark: float
    bright: float
    peak: float
    holey: bool


def survey(inside: np.ndarray) -> Square:
    fine, coarse = max(len(inside) / 60, 1.0), max(len(inside) / 16, 1.0)
    smooth, broad = (cv2.GaussianBlur(inside, (0, 0), sigma) for sigma in (fine, coarse))
    lag = min(max(len(inside) // 15, 4), len(inside) - 1)
    # Far differences see correlated noise but also a foil's holes, which near ones mostly miss.
    far, near = robust_sigma(smooth[lag:] - smooth[:-lag]), robust_sigma(np.diff(inside))
    noise = min(far, 1.5 * near / (2 * np.sqrt(np.pi) * fine) or far) / np.sqrt(2)
    middle = float(np.median(smooth))
    dark = smooth < middle - max(_SIGNIFICANT * noise, _DARKER * abs(middle))
    bright = smooth > middle + max(_SIGNIFICANT * noise, _BRIGHTER * abs(middle))
    peak = float(np.percentile(smooth[bright], 70)) if bright.any() else middle
    holey = _regions(smooth > (middle + peak) / 2, bright) >= _LEAST_HOLES
    if holey:
        ice = top = Level.of(inside[bright & (smooth >= peak - 3 * noise)])
    else:
        even = cv2.dilate(np.uint8(dark | bright), np.ones((3, 3), np.uint8)) == 0
        rim = len(inside) // 8  # where the bars' blur reaches in
        even &= np.pad(np.ones((len(inside) - 2 * rim,) * 2, bool), rim)
        ice = Level.of(inside[even if even.mean() > 0.05 else ~dark])
        top = Level.of(inside[broad >= np.percentile(broad, 90) - 3 * noise * fine / coarse])
    return Square(ice, top, float(dark.mean()), float(bright.mean()), peak, holey)


def _regions(mask: np.ndarray, marked: np.ndarray) -> int:
    """How many separate regions of the mask hold several marked pixels."""
    labels = cv2.connectedComponents(np.uint8(mask), connectivity=4)[1]
    return int(np.sum(np.bincount(labels[marked & mask]) >= 3))


def illumination(squares: list[Square], centres: np.ndarray) -> np.ndarray | None:
    """Each square's share of the beam, if many empty ones show a slope or a vignette.

    It is the lowest paraboloid that no square's level rises above.
    """
    tops, errors = np.array([(s.top.mean, s.top.error) for s in squares]).T
    tops, errors = tops / tops.max(), errors / tops.max()
    margins = 0.5 * _AS_BRIGHT + 3 * errors
    needed = np.sum(tops > 1 - 2 * margins) + _LEAST_WITNESSES
    if np.sum(tops > 0.8) < max(needed, 8):
        return None
    from scipy.optimize import linprog

    places = (centres - centres.mean(axis=0)) / np.ptp(centres)
    basis = np.c_[np.ones(len(tops)), places, np.sum(places**2, axis=1)]
    bounds = [(None, None)] * 3 + [(None, 0)]
    lowest = linprog(basis.sum(axis=0), -basis, errors - tops, bounds=bounds).x
    touching = tops > basis @ lowest - margins
    if touching.sum() < max(needed, 8):
        return None
    fitted = basis @ np.linalg.lstsq(basis[touching], tops[touching])[0]
    return fitted / fitted.max() if fitted.min() > 0.6 else None


def vacuum_level(squares: list[Square]) -> Level | None:
    """The level of the empty squares, or None if none stands out as empty.

    Vacuum is the brightest level. It counts as shown if it fills a tear, if several squares share
    it, or if it stands apart from the spread of the others.
    """
    brightest = max((s.top for s in squares), key=lambda top: top.mean - 3 * top.error)
    empty = [s for s in squares if s.top.reaches(brightest)]
    upper = np.sort([s.top.mean for s in squares])[len(squares) // 3 :]
    stands_apart = np.diff(upper).max(initial=0) > 1.5 * _AS_BRIGHT * brightest.mean
    is_torn = any(not s.holey and s.bright > 0.05 and not s.ice.reaches(s.top) for s in empty)
    if len(empty) > 0.6 * len(squares) or not (stands_apart or is_torn or len(empty) >= 3):
        return None
    means, errors = np.array([(s.top.mean, s.top.error) for s in empty]).T
    error = np.hypot(errors.mean(), means.std()) / np.sqrt(len(empty))
    return Level(float(np.median(means)), float(error))
