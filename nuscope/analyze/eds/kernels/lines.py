"""Each element's families of X-ray lines, and how strongly electrons excite them. In eV."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from nuscope.analyze.kernels.xray_data import Element, elements

LOWEST_EV = 140.0
_RYDBERG_EV, _REST_EV, _BOHR_CM = 13.6057, 510_999.0, 5.29177e-9
_ELECTRONS = {"K": 2, "L1": 2, "L2": 2, "L3": 4, "M5": 6}
_MAIN_LEVEL = {"K": "K", "L": "L3", "M": "M5"}
_ALPHA = ("Ka1", "Ka2", "La1", "La2", "Ma")
# The tables' M yields have gaps, so these are the usual weights of the lines beside Mα.
_M_WEIGHTS = {"Ma": 1.0, "Mb": 0.6, "Mg": 0.04, "Mz": 0.06}
# The tables give light elements the Kβ/Kα of iron, though their 3p shell is not yet full.
_K_BETA = {"Na": 0.003, "Mg": 0.013, "Al": 0.02, "Si": 0.03, "P": 0.05, "S": 0.065, "Cl": 0.085}
# By Z: what the vacancies of deeper M shells add to Mα, once the 4f shell is full.
_M_CASCADE = ((66, 70), (1.0, 1.8))
_SAME_PEAK_EV = 30.0


@dataclass(frozen=True, eq=False)
class Family:
    """The K, L or M lines of an element. The first is the α line, and the weights are per α.

    `cross_section` is for emitting that line, in cm² an atom at the beam's energy.
    """

    element: str
    shell: str
    edge: float
    energies: np.ndarray
    weights: np.ndarray
    cross_section: float

    @property
    def energy(self) -> float:
        return float(self.energies[0])

    @property
    def name(self) -> str:
        return f"{self.element} {self.shell}"


def ionisation(edge: float, beam: float) -> float:
    """Cross-section in cm² an electron of the shell (Casnati, Tartari and Baraldi 1982)."""
    over = beam / edge
    if over <= 1:
        return 0.0
    bound, moving = edge / _REST_EV, beam / _REST_EV
    core = (2 + moving) * (1 + bound) ** 2
    relativity = (2 + bound) / (2 + moving) * ((1 + moving) / (1 + bound)) ** 2
    relativity *= ((bound + moving) * core / (moving * core + bound * (2 + bound))) ** 1.5
    binding = (edge / _RYDBERG_EV) ** (-2.0318 + 0.316 / over - 0.1135 / over**2)
    threshold = 10.57 * math.exp(-1.736 / over + 0.317 / over**2)
    return _BOHR_CM**2 * relativity * binding * threshold * math.log(over) / over


def radiating_l_share(element: Element) -> float:
    """Measured over tabulated L photons: the tables overrate those of the 3d metals."""
    return float(np.interp(element.z, (26, 29, 32), (0.4, 0.7, 1.0)))


def _emission(element: Element, shell: str, beam: float) -> dict[str, float]:
    """Each line's cross-section, with vacancies moved by Coster–Kronig transitions."""
    holes = {
        name: count * ionisation(element.levels[name].energy, beam)
        for name, count in _ELECTRONS.items()
        if name[0] == shell and name in element.levels
    }
    if shell == "M":
        alpha = holes["M5"] * 1.29e-9 * (element.z - 13) ** 4  # Hubbell's mean yield
        alpha *= float(np.interp(element.z, *_M_CASCADE))
        return {name: alpha * weight for name, weight in _M_WEIGHTS.items()}
    if shell == "K":
        root = np.polyval([-1.25e-6, 5.44e-5, 0.03112, 0.037], element.z)  # Bambynek's yield
        shares = {line.name: line.share for line in element.transitions if line.level == "K"}
        beta = sum(share for name, share in shares.items() if name[1] == "b")
        for name in shares:
            if name[1] == "b" and element.symbol in _K_BETA:
                shares[name] *= _K_BETA[element.symbol] * (1 - beta) / beta
        photons = holes["K"] * root**4 / (1 + root**4) / sum(shares.values())
        return {name: float(photons * share) for name, share in shares.items()}
    holes = {name: count * radiating_l_share(element) for name, count in holes.items()}
    filled = dict(holes)
    for (start, end), chance in element.coster_kronig.items():
        if start in holes and end in holes:
            filled[end] += holes[start] * chance
    return {
        line.name: filled[line.level] * element.levels[line.level].fluorescence_yield * line.share
        for line in element.transitions
        if line.level in holes
    }


def _family(element: Element, shell: str, beam: float) -> Family | None:
    level = element.levels.get(_MAIN_LEVEL[shell])
    if level is None or not LOWEST_EV < level.energy < beam / 1.03:
        return None
    emitted = _emission(element, shell, beam)
    lines = [line for line in element.transitions if emitted.get(line.name, 0) > 0]
    lines.sort(key=lambda line: (line.name not in _ALPHA, -emitted[line.name]))
    if not lines or lines[0].energy < LOWEST_EV:
        return None
    peaks: list[list[float]] = []
    for line in lines:
        strength = emitted[line.name]
        near = next((p for p in peaks if abs(p[0] - line.energy) < _SAME_PEAK_EV), None)
        if near is not None:
            near[1] += strength
            near[0] += (line.energy - near[0]) * strength / near[1]
        elif not peaks or strength > 0.002 * peaks[0][1]:
            peaks.append([line.energy, strength])
    energies, strengths = np.array(peaks).T
    alpha = sum(emitted[line.name] for line in lines if line.name in _ALPHA)
    alpha = max(alpha, strengths[0])
    return Family(element.symbol, shell, level.energy, energies, strengths / alpha, alpha)


@lru_cache(maxsize=2048)
def families(symbol: str, beam: float) -> tuple[Family, ...]:
    """Those that a beam of this energy excites, hardest first."""
    found = (_family(elements()[symbol], shell, beam) for shell in "KLM")
    return tuple(family for family in found if family)
