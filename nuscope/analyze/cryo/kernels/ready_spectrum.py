"""Spectra that another program made: of power, of amplitude, or of their logarithm."""

import cv2
import numpy as np

from nuscope.analyze.kernels.blur import blurred

_CHECKED_ROWS = 64
_MOST_ASYMMETRY = 0.05  # of the change from pixel to pixel
_PATCH = 5


def is_spectrum(values: np.ndarray) -> bool:
    """Whether an image is symmetric about index `size // 2`, as no exposure is."""
    inner = values[1 - values.shape[0] % 2 :, 1 - values.shape[1] % 2 :]
    step = max(len(inner) // _CHECKED_ROWS, 1)
    rows, mirrored = (each[::step].astype(float) for each in (inner, inner[::-1, ::-1]))
    return bool(np.abs(rows - mirrored).mean() < _MOST_ASYMMETRY * np.abs(np.diff(rows)).mean())


def half_plane(values: np.ndarray, tile: int, reach: tuple[float, float] = (1, 1)) -> np.ndarray:
    """A whole spectrum laid out like `tiled_power`, out to `reach` of each axis, and positive."""
    values = values.astype(np.float32)
    if values.argmax() == 0:  # zero frequency is still in the corner
        values = np.fft.fftshift(values)
    if (lowest := values.min()) < 0:
        values -= lowest
    spans = np.multiply(values.shape, reach)
    ky, kx = np.meshgrid(np.fft.fftfreq(tile), np.fft.rfftfreq(tile), indexing="ij")
    y, x = (
        k * span + size // 2 for k, span, size in zip((ky, kx), spans, values.shape, strict=True)
    )
    rows, columns = (2 * int(span / tile / 2) + 1 for span in spans)
    averaged = cv2.blur(values, (columns, rows))
    places = np.float32(x), np.float32(y)
    return cv2.remap(averaged, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def tied_pixels(power: np.ndarray) -> float:
    """How many pixels of a half plane share their noise, as smoothing or resampling makes them."""
    corner = power[len(power) // 4 : -len(power) // 4, power.shape[1] // 2 :]
    ripple = corner / (blurred(corner, 3 * _PATCH) + 1e-30) - 1
    return float(_PATCH**2 * cv2.blur(ripple, (_PATCH, _PATCH)).var() / (ripple.var() + 1e-30))
