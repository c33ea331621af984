"""From net counts to mass fractions: sensitivities, the iterated correction, and the errors."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from nuscope.analyze.eds.kernels.detector import efficiency
from nuscope.analyze.eds.kernels.line_absorption import line_absorption
from nuscope.analyze.eds.kernels.lines import Family
from nuscope.analyze.eds.kernels.matrix import Composition, Conditions, emission
from nuscope.analyze.kernels.amounts import DRAWS

# The scatter of XPP about measured k-ratios: at best, and per e-fold of the correction.
_MATRIX_ERROR, _MATRIX_ERROR_SLOPE = {"K": 0.016, "L": 0.02, "M": 0.028}, 0.05
# The mean path to the detector: from the middle of 50 nm at 5 g/cm³, at a take-off angle of 25°.
_FILM_PATH_G_CM2 = 3e-5


def theory_error(family: Family, conditions: Conditions) -> float:
    """The relative standard error of a line's intensity computed for an unknown detector."""
    error = {"K": 0.08, "L": 0.18 if family.energy > 1100 else 0.3, "M": 0.3}[family.shell]
    window = 0.6 * math.log(efficiency(family.energy) / 0.77) if family.energy < 2000 else 0.0
    threshold = 0.06 / (conditions.beam / family.edge - 1)
    return math.hypot(error, window, threshold, 0.15 * (family.energy > 12_000))


def matrix_error(correction: float, family: Family) -> float:
    """The relative standard error of a correction by this factor from standard to unknown."""
    softness = 2.0 if family.energy < 1000 else 1.0
    growth = _MATRIX_ERROR_SLOPE * math.log(correction)
    return softness * math.hypot(_MATRIX_ERROR[family.shell], growth)


def film_losses(lines: Sequence[Family], masses: np.ndarray) -> np.ndarray:
    """As (draw, line), the logarithm of what a film of unknown thickness may take from each."""
    absorbers = np.array([[line_absorption(a.element, line) for line in lines] for a in lines])
    paths = -_FILM_PATH_G_CM2 * np.log((np.arange(DRAWS) + 0.5) / DRAWS)  # exponentially likely
    depths = 2 * paths[:, None] * (masses @ absorbers / (masses.sum() + 1e-300)) + 1e-12
    return np.log(depths / -np.expm1(-depths))


def yields(
    mix: Composition, lines: Sequence[Family], conditions: Conditions, fluorescence: bool = True
) -> np.ndarray:
    """Each line's counts per mass fraction, in a typical detector and on a common scale."""
    return np.array(
        [emission(mix, f, conditions, fluorescence) * efficiency(f.energy) for f in lines]
    )


def solve(lines: Sequence[Family], signals: np.ndarray, conditions: Conditions) -> np.ndarray:
    """The `yields` of the mixture whose mass fractions are `signals` ÷ those yields."""
    symbols = [family.element for family in lines]
    signals = np.maximum(signals, 1e-9 * np.abs(signals).max() + 1e-300)
    found, boost = np.ones(len(lines)), np.ones(len(lines))
    for _ in range(3):  # fluorescence costs most and changes least, so it is held in between
        for _ in range(40):
            mix = dict(zip(symbols, signals / found, strict=True))
            primary, before = yields(mix, lines, conditions, fluorescence=False), found
            found = boost * primary
            if np.abs(found / before - 1).max() < 3e-4:
                break
        found = yields(mix, lines, conditions)
        boost = found / primary
    return found


def film_sensitivities(
    films: Sequence[Mapping[str, tuple[float, float]]], priors: Mapping[str, float]
) -> dict[str, tuple[float, float]]:
    """Each element's sensitivity over theory's, and its relative error, from thin standards.

    A film gives (measured ÷ expected counts, relative error) by element, up to its unknown
    thickness, so only elements that share films are tied together. `priors` are theory's errors.
    """
    symbols = list(dict.fromkeys([*priors, *(symbol for film in films for symbol in film)]))
    size = len(symbols) + len(films)
    rows = [np.eye(size)[at] / (3 * priors.get(s, 0.3)) for at, s in enumerate(symbols)]
    values = [0.0] * len(rows)
    for number, film in enumerate(films):
        for symbol, (ratio, error) in film.items():
            rows.append(np.eye(size)[[symbols.index(symbol), len(symbols) + number]].sum(0) / error)
            values.append(math.log(ratio) / error)
    inverse = np.linalg.pinv(np.array(rows))[: len(priors)]
    inverse -= inverse.mean(axis=0)  # a common factor is lost in normalising
    errors = np.minimum(np.linalg.norm(inverse, axis=1), list(priors.values()))
    return dict(zip(priors, zip(np.exp(inverse @ values), errors, strict=True), strict=True))
