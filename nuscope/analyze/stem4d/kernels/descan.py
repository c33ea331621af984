"""Telling the beam's wander over a scan from the specimen's deflections."""

import cv2
import numpy as np

from nuscope.analyze.kernels.levels import biweight, least_squares, polynomial_basis


def descan_ramp(field: np.ndarray) -> tuple[np.ndarray, bool]:
    """The plane under a complex field, without what stands out, and whether it is more than the
    specimen's own slow variation would give."""
    basis, values = polynomial_basis(field.shape, 1), field.ravel()
    fitted = basis @ least_squares(basis, values)
    for _ in range(8):
        miss = np.abs(values - fitted)
        weight = np.sqrt(biweight(miss, 3.5 * np.median(miss) + 1e-30)) + 1e-6
        fitted = basis @ least_squares(basis * weight[:, None], values * weight)
    ramp = fitted.reshape(field.shape)
    rest = ((values - fitted) * weight**2).reshape(field.shape)
    slow = [
        cv2.resize(part, (4, 4), interpolation=cv2.INTER_AREA) for part in (rest.real, rest.imag)
    ]
    return ramp, bool(ramp.std() > np.sqrt(np.var(slow[0]) + np.var(slow[1])))


def peakedness(image: np.ndarray) -> float:
    """The skewness of an image's detail: positive for bright atoms on a dark ground."""
    detail = image - cv2.GaussianBlur(image, (0, 0), min(image.shape) / 6)
    return float(np.mean((detail - detail.mean()) ** 3) / (detail.std() ** 3 + 1e-300))
