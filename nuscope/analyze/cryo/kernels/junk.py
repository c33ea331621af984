"""Where not to pick: carbon, its edges, and contamination. `size` is a particle's, in pixels."""

import cv2
import numpy as np

from nuscope.analyze.kernels.levels import least_squares, polynomial_basis, robust_sigma

_OUTLYING = 5.0
_LEAST_AREA, _CERTAIN_AREA = 5.0, 30.0  # in squared diameters
_GREYS_A_SIGMA = 20


def grown(mask: np.ndarray, by_px: float) -> np.ndarray:
    if not mask.any():
        return mask
    return cv2.distanceTransform(np.uint8(~mask), cv2.DIST_L2, 5) <= by_px


def discs(shape: tuple[int, ...], centres: np.ndarray, radius: float) -> np.ndarray:
    marks = np.zeros(shape, bool)
    marks[tuple(centres.T)] = True
    return grown(marks, radius)


def wide_areas(image: np.ndarray, texture: np.ndarray, size: float) -> np.ndarray:
    """Areas much wider than a particle whose level or fine texture is not that of most ice."""
    least_texture = 0.03 * float(np.median(texture))
    avoided = grown(_plateaus(image, size, 0) | _plateaus(texture, size, least_texture), 0.3 * size)
    return avoided if not avoided.all() else np.zeros_like(avoided)


def _plateaus(values: np.ndarray, size: float, least: float) -> np.ndarray:
    """Where the local median, which ignores particles, leaves the smooth trend of the majority."""
    smooth = cv2.GaussianBlur(values, (0, 0), size / 10)
    scale = _GREYS_A_SIGMA / (robust_sigma(smooth[::3, ::3]) + 1e-6 * np.ptp(smooth) + 1e-30)
    grey = (smooth - np.median(smooth[::3, ::3])) * scale
    step = max(round(size / 2), 1)
    reach = round(size)
    mirrored = np.pad(np.uint8(np.clip(grey + 128, 0, 255)), reach, "reflect")
    median = cv2.medianBlur(mirrored, 2 * reach + 1)[reach:-reach, reach:-reach]
    residual, scatter = _off_trend(median[::step, ::step].astype(float))
    off = cv2.resize(residual, None, fx=step, fy=step)[: len(values), : values.shape[1]]
    # Beside a step the median creeps up with the noise, so the edge is put at a share of the step.
    step_near = cv2.dilate(np.abs(np.float32(off)), np.ones((2 * reach + 1,) * 2, np.uint8))
    odd = np.abs(off) > np.maximum(0.3 * step_near, max(_OUTLYING * scatter, least * scale))

    count, labels = cv2.connectedComponents(np.uint8(odd))
    areas = np.bincount(labels[odd], minlength=count) / size**2
    heights, peaks = np.zeros((2, count))
    np.maximum.at(heights, labels[odd], np.abs(off[odd]))
    np.maximum.at(peaks, labels[odd], np.abs(grey[odd]))
    # The fringes around a strong particle are wide too, but far lower than the particle.
    is_flat = (heights > 0.35 * (peaks - 3 * _GREYS_A_SIGMA)) | (heights > 100)
    return odd & (((areas > _LEAST_AREA) & is_flat) | (areas > _CERTAIN_AREA))[labels]


def _off_trend(level: np.ndarray) -> tuple[np.ndarray, float]:
    """Residuals from a quadric through the half that fits best, and their usual scatter."""
    basis, flat = polynomial_basis(level.shape, 2), level.ravel()
    residual = flat - np.median(flat)
    for terms in (1, 1, 3, 3, 3):
        nearest = np.abs(residual) <= np.median(np.abs(residual))
        residual = flat - basis[:, :terms] @ least_squares(basis[nearest, :terms], flat[nearest])
    scatter = max(robust_sigma(residual), 1.0)
    for _ in range(3):
        usual = np.abs(residual) < 3 * scatter
        residual = flat - basis @ least_squares(basis[usual], flat[usual])
        scatter = max(robust_sigma(residual[usual]), 1.0)
    return residual.reshape(level.shape), scatter


def on_ridges(response: np.ndarray, peaks: np.ndarray, size: float) -> np.ndarray:
    """Whether the response stays high along a line through each peak, as along an edge."""
    angles = np.linspace(0, np.pi, 24, endpoint=False)
    along = np.linspace(-1.5, 1.5, 13)[:, None, None] * size
    offsets = np.rint(along * np.c_[np.sin(angles), np.cos(angles)]).astype(int)
    at = np.clip(peaks[:, None, None] + offsets, 0, np.array(response.shape) - 1)
    lowest = response[at[..., 0], at[..., 1]].min(axis=1).max(axis=1)
    return lowest > 0.35 * response[tuple(peaks.T)]
