"""Whether an image is plainly what the half-height outlines take it for: even, convex particles
on an even ground."""

from dataclasses import dataclass

import cv2
import numpy as np

from nuscope.analyze.kernels.levels import median
from nuscope.analyze.sizing.kernels.scene import Scene
from nuscope.analyze.sizing.kernels.shapes import Runs, are_convex, elongation

_ELLIPTICAL, _MOST_ELONGATION = 0.97, 1.45
_MOST_UNEXPLAINED, _MOST_SPILL = 0.04, 0.03
_SHAPED_SHARE, _SHAPED_CLARITY = 0.25, 8.0


@dataclass(frozen=True)
class Plainness:
    """`rounded` is the share of whole regions that look like one particle; `diameter` that of the
    regions that hold half the area; `explained` says that little else stands out.
    `typical` marks, by label, the rounded regions that are not far smaller than that.
    `shaped` says that many are rods or plates, which then count as rounded if they are convex."""

    count: int
    typical: np.ndarray
    rounded: float
    diameter: float
    explained: bool
    shaped: bool = False


def plainness(labels: np.ndarray, scene: Scene) -> Plainness:
    runs = Runs.of(labels)
    count = int(runs.label.max(initial=0)) + 1
    area, _, _, yy, xx, yx = runs.moments(count)
    top, left, bottom, right = bounds = runs.bounds(count)
    real = area >= 5
    if not real.any():
        return Plainness(0, real, 0.0, 0.0, False)
    whole = real & (top > 0) & (left > 0) & (bottom < len(labels) - 1) & (right < len(labels.T) - 1)
    root = np.sqrt(np.maximum(yy * xx - yx**2, 1e-9))
    stretch = elongation(yy, xx, yx)
    slack = 1 / np.sqrt(np.maximum(area, 1))  # pixels and noise roughen small outlines
    rounded = area > (_ELLIPTICAL - 0.3 * slack) * 4 * np.pi * root
    rounded &= stretch < _MOST_ELONGATION + slack
    usual = np.quantile(area[real], 0.5, weights=area[real], method="inverted_cdf")
    sizeable = real & (area > usual / 6)
    explained, spill = _around(labels, scene)
    shaped = False
    is_clear = explained and spill < _MOST_SPILL and scene.clarity > _SHAPED_CLARITY
    if is_clear and np.count_nonzero(sizeable & ~rounded) > _SHAPED_SHARE * np.count_nonzero(real):
        # Among round particles, a few such shapes are pairs or letters.
        box = (bottom - top + 1) * (right - left + 1)
        is_bar = (area > 0.95 * box) & (stretch > 4) & (bottom - top < right - left)
        convex = are_convex(labels, sizeable & ~rounded & ~is_bar, bounds, scene.roughness_px)
        shaped = bool(np.count_nonzero(convex) > _SHAPED_SHARE * np.count_nonzero(real))
        rounded |= convex & shaped
    return Plainness(
        int(whole.sum()),
        sizeable & rounded,
        float(rounded[whole].mean()) if whole.any() else 0.0,
        float(2 * np.sqrt(usual / np.pi)),
        explained,
        shaped,
    )


def _around(labels: np.ndarray, scene: Scene) -> tuple[bool, float]:
    """Whether little else stands out; and the height just outside the outlines over the contrast,
    which is not 0 where they cut off a particle's fainter part."""
    stride = 1 + int(labels.size**0.5) // 1024
    covered = (labels[::stride, ::stride] > 0).view(np.uint8)
    height = scene.height[::stride, ::stride]
    reach = round((2 + 2 * scene.smoothing_px) / stride)
    close, near, beside = (
        cv2.dilate(covered, np.ones((2 * by + 1,) * 2))
        for by in (max(reach - 1, 0), reach, reach + 2)
    )
    limit = max(0.3 * scene.contrast, 4.5 * median(scene.noise))
    standing = np.count_nonzero((np.abs(height) > limit) & (near == 0))
    spill = cv2.mean(height, beside - close)[0] / (scene.contrast or np.inf)
    return bool(standing < _MOST_UNEXPLAINED * np.count_nonzero(covered)), spill


def is_featureless(image: np.ndarray) -> bool:
    """Whether the grey levels are as normal as those of grain, however coarse, once unshaded."""
    zoom = min(512 / image.size**0.5, 1)
    small = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    fine = cv2.GaussianBlur(small, (0, 0), 1.5)
    detail = fine - cv2.blur(fine, (max(min(small.shape) // 4, 1) | 1,) * 2)
    z = (detail - detail.mean()) / (detail.std() + 1e-30)
    cubes = z * z * z
    return bool(abs(cubes.mean()) < 0.35 and abs((cubes * z).mean() - 3) < 0.7 and abs(z).max() < 6)
