"""Gaussian blurs of an image."""

from collections.abc import Sequence

import cv2
import numpy as np

Sigma = float | Sequence[float] | np.ndarray


def blurred(image: np.ndarray, sigma: Sigma) -> np.ndarray:
    """Under a Gaussian of `sigma` pixels, one width or (y, x), with the edges mirrored."""
    down, across = np.broadcast_to(sigma, 2).tolist()
    return cv2.GaussianBlur(image, (0, 0), across, sigmaY=down, borderType=cv2.BORDER_REFLECT)


def roughly_blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    """In float32, with zeros beyond the edge. A wide blur is done on fewer pixels, so costs no
    more than a narrow one; divide by the blur of a mask for a mean of the pixels in it."""
    values, step = np.asarray(image, np.float32), int(sigma / 2)
    if step < 2:
        taps = (2 * int(3 * sigma) + 1,) * 2
        return cv2.GaussianBlur(values, taps, sigma, borderType=cv2.BORDER_CONSTANT)
    rows, columns = values.shape
    padded = cv2.copyMakeBorder(values, 0, -rows % step, 0, -columns % step, cv2.BORDER_CONSTANT)
    few = cv2.resize(padded, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    return cv2.resize(roughly_blurred(few, sigma / step), None, fx=step, fy=step)[:rows, :columns]
