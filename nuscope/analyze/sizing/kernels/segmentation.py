"""From an image to labelled particles."""

from dataclasses import dataclass

import cv2
import numpy as np

from nuscope.analyze.kernels.levels import otsu_level
from nuscope.analyze.sizing.kernels.outlines import Outlines, half_height_outlines
from nuscope.analyze.sizing.kernels.scene import survey
from nuscope.analyze.sizing.kernels.splitting import label_particles


@dataclass(frozen=True)
class Segmentation:
    """`clarity` is the particles' contrast over the noise, where that was measured."""

    labels: np.ndarray
    dark: bool
    clarity: float | None = None


def segment(
    image: np.ndarray, step: tuple[float, ...], method: str, dark: bool | None, separate: bool
) -> Segmentation:
    """Label the particles of a finite image whose pixels measure `step` (y, x)."""
    values, least_noise = _as_float(image)
    if least_noise is None:
        return Segmentation(np.zeros(image.shape, np.int32), bool(dark))
    # Necks and edges are judged on square pixels.
    rows, columns = (round(n * s / min(step)) for n, s in zip(image.shape, step, strict=True))
    if (rows, columns) != image.shape:
        values = cv2.resize(values, (columns, rows))
    scene = survey(values, dark, least_noise)
    if method == "otsu":
        level = otsu_level(values)
        mask = (values <= level if scene.dark else values > level).view(np.uint8)
        outlines = Outlines(mask, mask.copy())
    else:
        outlines = half_height_outlines(scene)
    labels = label_particles(outlines.mask, outlines.cores if separate else None)
    if labels.shape != image.shape:
        labels = cv2.resize(labels, image.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return Segmentation(labels, scene.dark, scene.clarity or None)


def _as_float(image: np.ndarray) -> tuple[np.ndarray, float | None]:
    """Values near zero in float32, and the least noise to assume; None if they are all equal."""
    low, high = float(image.min()), float(image.max())
    if low == high:
        return image, None
    if image.dtype.itemsize <= 2 and image.dtype.kind != "f":
        return image.astype(np.float32), min(0.3, 0.02 * (high - low))
    return ((image.astype(np.float64) - low) / (high - low)).astype(np.float32), 1e-4
