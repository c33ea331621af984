"""The two white lines of a 3d metal or a rare earth, and what their ratio says of valence."""

import math
from dataclasses import dataclass

import numpy as np

from nuscope.analyze.eels.kernels.core_loss import CoreLoss, power_law
from nuscope.analyze.eels.kernels.edge_model import Found
from nuscope.analyze.kernels.intervals import Z95
from nuscope.analyze.kernels.parabola import summit

_HALF_WINDOW_EV = 4.0
_METHOD_ERROR = 0.07  # the windows cut tails off, and the step is only a guess
# The span of L3/L2 in oxides of each state, rounded and widened to cover the usual methods.
_STATES = {
    "Mn": (
        {"Mn2+": (3.3, 5.5), "Mn2+/Mn3+": (2.6, 3.4), "Mn3+": (2.2, 2.8), "Mn4+": (1.6, 2.2)},
        "Wang, Bentley and Evans, Micron 31, 355 (2000); Tan et al., Ultramicroscopy 116, "
        "24 (2012)",
    ),
    "Fe": (
        {"Fe0": (2.7, 3.6), "Fe2+": (3.4, 4.7), "Fe2+/Fe3+": (4.3, 5.4), "Fe3+": (4.7, 6.6)},
        "Colliex, Manoubi and Ortiz, Phys. Rev. B 44, 11402 (1991); Tan et al., Ultramicroscopy "
        "116, 24 (2012)",
    ),
    "Co": (
        {"Co0": (2.6, 3.9), "Co2+": (3.7, 5.2), "Co2+/Co3+": (2.4, 3.7), "Co3+": (2.0, 2.9)},
        "Wang, Bentley and Evans, Micron 31, 355 (2000); J. Appl. Phys. 108, 063704 (2010)",
    ),
}


@dataclass(frozen=True)
class WhiteLines:
    """The lines' maxima in eV on the spectrum's axis, and the first's area over the second's."""

    first: float
    second: float
    ratio: float
    error: float


def measure(spectrum: CoreLoss, found: Found, previous: float) -> WhiteLines | None:
    """Areas in windows about the maxima, above a double step that meets the continuum after them.

    `previous` is the onset of the edge before. None if the lines are weak or not apart.
    """
    edge, split = found.edge, found.edge.levels[-1] - found.edge.onset
    if not found.shape.line_area or found.shape.line_sigma > 2.5 or not 3 < split < 45:
        return None
    start = max(found.onset - 60, min(previous + 25, found.onset - 15))
    near = spectrum.between(start, found.onset + split + 22)
    energies, variance = near.energies, near.variance
    before, after = energies < found.onset - 5, energies > found.onset + split + 12
    if before.sum() < 4 or after.sum() < 2:
        return None
    background = power_law(energies, near.counts, np.where(before, variance, np.inf))
    net, half = near.counts - background, min(_HALF_WINDOW_EV, split / 2)
    first = _maximum(energies, net, found.onset + 2, half)
    second = _maximum(energies, net, first + split, half / 2 + near.step / 2)
    tops = np.array([[first], [second]])
    step = np.array(edge.shares) @ (1 + np.tanh((energies - tops) / 1.5)) / 2
    windows = np.clip((half - np.abs(energies - tops)) / near.step + 0.5, 0, 1)
    rows = windows - np.outer(windows @ step, after / after.sum())
    areas = rows @ net
    errors = np.sqrt(rows**2 @ variance)
    if np.any(areas < 3 * errors):
        return None
    ratio = float(areas[0] / areas[1])
    counting = math.sqrt((rows[0] / areas[0] - rows[1] / areas[1]) ** 2 @ variance)
    return WhiteLines(first, second, ratio, ratio * math.hypot(counting, _METHOD_ERROR))


def _maximum(energies: np.ndarray, net: np.ndarray, about: float, reach: float) -> float:
    near = np.where(np.abs(energies - about) <= reach, net, -np.inf)
    top = int(np.clip(near.argmax(), 1, len(net) - 2))
    return float(energies[top] + summit(*net[top - 1 : top + 2]) * (energies[1] - energies[0]))


def oxidation_states(element: str, lines: WhiteLines) -> tuple[list[str], str]:
    """The states that the ratio's 95 % interval allows, and the source of their ranges."""
    ranges, source = _STATES.get(element, ({}, ""))
    low, high = lines.ratio - Z95 * lines.error, lines.ratio + Z95 * lines.error
    return [
        state for state, (least, most) in ranges.items() if low <= most and high >= least
    ], source
