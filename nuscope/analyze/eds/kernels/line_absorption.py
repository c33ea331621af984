"""The mass absorption of α lines, in cm²/g, which is what limits a matrix correction.

XPP was fitted with the coefficients that microprobes measure. Below 4 keV they differ from the
tables for X-ray fluorescence by up to a third, so the former are used wherever they are defined.
"""

import math
from functools import lru_cache

from nuscope.analyze.eds.kernels.lines import Family
from nuscope.analyze.kernels.xray_data import Element, absorption, elements

# Soft lines, by absorber, as Pouchou and Pichoir measured them. Oxygen's are Henke's (1982).
_MEASURED = {
    "B K": {"B": 3500, "C": 6750, "N": 11000, "O": 16500, "Al": 64000, "Si": 80000, "Ti": 15000}
    | {"V": 18000, "Cr": 20700, "Fe": 27800, "Co": 32000, "Ni": 37000, "Zr": 4400, "Nb": 4500}
    | {"Mo": 4600, "La": 2500, "Ta": 23000, "W": 21000, "U": 7400},
    "C K": {"B": 39000, "C": 2170, "Si": 35000, "Ti": 8100, "V": 8850, "Cr": 10700, "Fe": 13500}
    | {"Zr": 25000, "Nb": 24000, "Mo": 20500, "Hf": 18000, "Ta": 17000, "W": 18000},
    "N K": {"B": 15800, "N": 1640, "Al": 13800, "Si": 17000, "Ti": 4270, "V": 4950, "Cr": 5650}
    | {"Fe": 7190, "Zr": 24000, "Nb": 25000, "Mo": 25800, "Hf": 14000, "Ta": 15500},
    "O K": {"O": 1200, "Mg": 5170, "Al": 6720, "Si": 8790, "Ti": 22100, "Cr": 3140, "Fe": 4000}
    | {"Sn": 23100, "Ta": 10600, "W": 11000, "Pb": 12500, "Bi": 12700},
    "Sc L": {"Sc": 4750},
    "Ti L": {"Ti": 4550},
    "V L": {"V": 4370},
    "Cr L": {"Cr": 3850},
    "Mn L": {"Mn": 3340},
    "Fe L": {"Fe": 3350},
    "Co L": {"Co": 3260},
    "Ni L": {"Ni": 3560},
    "Cu L": {"Cu": 1755},
    "Zn L": {"Zn": 1500},
    "As L": {"Ga": 7000},
}
_LOWEST_FITTED_EV = 400.0


@lru_cache(maxsize=8192)
def line_absorption(absorber: str, family: Family) -> float:
    """As measured, or else by Heinrich's formula, or else from xraydb."""
    measured = _MEASURED.get(family.name, {}).get(absorber)
    fitted = measured or heinrich(elements()[absorber], family.energy)
    return float(fitted or absorption(absorber, family.energy))


def heinrich(element: Element, energy: float) -> float | None:
    """Heinrich's formula (Proc. ICXOM 11, 1987); None near outer shells, where it is poor."""
    z = element.z

    def series(*coefficients: float) -> float:
        return sum(c * z**power for power, c in enumerate(coefficients))

    def above(level: str) -> bool:
        return level not in element.levels or energy > element.levels[level].energy

    b = 0.0
    if z < 6 or energy < _LOWEST_FITTED_EV or (z >= 50 and above("K")):
        return None
    if above("K"):
        c = series(5.253e-3, 1.33257e-3, -7.5937e-5, 1.69357e-6, -1.3975e-8)
        n, a = series(3.112, -0.0121), series(0, 47, 6.52, -0.152624)
    elif above("L3"):
        c = series(-9.24e-5, 1.41478e-4, -5.24999e-6, 9.85296e-8, -9.07306e-10, 3.19245e-12)
        if not above("L1"):
            c *= 0.858 if above("L2") else series(0.8933, -8.29e-3, 6.38e-5)
        n = series(2.7575, 1.889e-3, -4.982e-5)
        a = series(0, 17.8096, 0.067429, 0.01253775, -1.16286e-4)
    elif above("M1"):
        if z < 30:
            c = series(1.889757e-2, -1.8517159e-3, 6.9602789e-5, -1.1641145e-6, 7.2773258e-9)
        else:
            c = series(3.0039e-3, -1.73663566e-4, 4.0424792e-6, -4.0585911e-8, 1.497763e-10)
        n = series(0.5385, 0.084597, -1.08246e-3, 4.4509e-6)
        a = series(0, 10.2575657, -0.822863477, 2.63199611e-2, -1.8641019e-4)
        if z < 61:
            b = series(0, 5.654, -0.536839169, 0.018972278, -1.683474e-4)
        else:
            b = series(0, -1232.4022, 51.114164, -0.699473097, 3.1779619e-3)
    elif not above("M5") and above("N1"):
        c = 1.08 * series(4.3156e-3, -1.4653e-4, 1.707073e-6, -6.69827e-9)
        n, a, b = series(0.3736, 0.02401), series(0, 19.64, -0.61239, 5.39309e-3), 4.5 * z - 113
    else:
        return None
    if energy <= b or a <= 0:
        return None
    return c * z**4 / element.mass * (12397 / energy) ** n * -math.expm1((b - energy) / a)
