"""The contrast transfer function, in the conventions of CTFFIND and RELION.

CTF = sin χ, χ = π λ k² Δf − π/2 Cs λ³ k⁴ + asin(amplitude contrast) + phase shift. Underfocus is
positive, and the angle of `u` runs from +x (columns) toward +y (rows, as they are stored).
"""

import math
from dataclasses import dataclass

import numpy as np

from nuscope.model.units import electron_wavelength_nm


@dataclass(frozen=True)
class Optics:
    voltage_kv: float
    cs_mm: float
    amplitude_contrast: float

    def defocus_phase(self, k2: np.ndarray | float) -> np.ndarray:
        """χ for each nm of defocus, at squared frequencies in 1/nm²."""
        return np.asarray(math.pi * electron_wavelength_nm(self.voltage_kv) * k2)

    def fixed_phase(self, k2: np.ndarray) -> np.ndarray:
        """χ in focus."""
        spherical = math.pi / 2 * self.cs_mm * 1e6 * electron_wavelength_nm(self.voltage_kv) ** 3
        return math.asin(self.amplitude_contrast) - spherical * k2**2


def defocus_terms(ky: np.ndarray, kx: np.ndarray, optics: Optics) -> np.ndarray:
    """What χ gains with each of: mean defocus, astigmatism along 0° and 45°, and phase shift."""
    parts = [optics.defocus_phase(k2) for k2 in (kx**2 + ky**2, kx**2 - ky**2, 2 * kx * ky)]
    return np.array([*parts, np.ones_like(parts[0])], np.float32)


def to_linear(ellipse: np.ndarray) -> np.ndarray:
    """(u, v, angle, phase shift), in nm and degrees, as the factors of `defocus_terms`."""
    u, v, angle, shift = np.moveaxis(ellipse, -1, 0)
    half, turn = (u - v) / 2, np.radians(2 * angle)
    return np.stack([v + half, half * np.cos(turn), half * np.sin(turn), np.radians(shift)], -1)


def to_ellipse(linear: np.ndarray) -> np.ndarray:
    """The reverse of `to_linear`, with u ≥ v and the angle from 0 to 180°."""
    mean, along, across, shift = linear
    half, angle = math.hypot(along, across), math.degrees(math.atan2(across, along)) / 2
    return np.array([mean + half, mean - half, angle % 180, math.degrees(shift)])


def phase(ky: np.ndarray, kx: np.ndarray, optics: Optics, linear: np.ndarray) -> np.ndarray:
    """χ at frequencies in 1/nm, for one set of `to_linear` factors or for a row of each."""
    varying = np.tensordot(linear.astype(np.float32), defocus_terms(ky, kx, optics), 1)
    return varying + optics.fixed_phase(ky**2 + kx**2).astype(np.float32)
