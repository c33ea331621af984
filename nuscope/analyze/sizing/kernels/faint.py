"""A second look at the ground between the particles, for a fainter population."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from nuscope.analyze.kernels.blur import blurred, roughly_blurred
from nuscope.analyze.kernels.levels import in_order, median, quantiles
from nuscope.analyze.sizing.kernels.edges import move_to_edges
from nuscope.analyze.sizing.kernels.outlines import half_height_outlines
from nuscope.analyze.sizing.kernels.plainness import plainness
from nuscope.analyze.sizing.kernels.scene import Scene
from nuscope.analyze.sizing.kernels.shapes import Runs, elongation
from nuscope.analyze.sizing.kernels.splitting import label_particles

# In binned pixels.
_SMOOTHING_PX, _GROUND_PX, _LEAST_SIDE_PX = 1.5, 12.0, 48
_LEAST_AREA_PX = 15  # at half height; a smoothed hot pixel covers 10
# In units of the ground's own scatter, which includes its texture.
_FOOT, _SIGNIFICANT, _SIZEABLE = 3.5, 5.5, 7.0
_LEAST_ROUND, _LEAST_OUTLINED = 0.55, 0.7  # shares of the blobs
_DISTINCT_CROWD, _MOST_CROWD = 1.5, 2.5
_SETTLED = 0.2
_BINNINGS = (1, 2, 4, 8)
_MARGIN_PX = 3
_LEAST_CONTRAST = 0.02  # of the known particles'
_LEAST_COUNT, _LEAST_SHARE = 5, 0.05
_SAMPLE_COUNT, _SAMPLE_PIXELS = 100, (512**2, 2048**2)


@dataclass(frozen=True)
class Faint:
    """`labels` are of those that could be sized, if any; `missed` counts the others."""

    missed: int = 0
    labels: np.ndarray | None = None
    outline_error: float = 0.0


@dataclass(frozen=True)
class _Blobs:
    """Round bumps of a typical `contrast` in the smoothed `height` above the `ground`.

    They are `distinct` if they stand far enough above the noise and lesser bumps to be sized.
    """

    count: int
    distinct: bool
    contrast: float
    noise: float
    height: np.ndarray
    ground: np.ndarray
    binning: int


def find_faint(image: np.ndarray, labels: np.ndarray, count: int, least_noise: float) -> Faint:
    """Particles of the same polarity as the `count` labelled ones, in the ground between those."""
    # A population that matters shows in a part of a large image too, so that is searched first.
    pixels = np.clip(image.size * _SAMPLE_COUNT / count, *_SAMPLE_PIXELS)
    share = min(pixels / image.size, 1)
    margins = [int(side * (1 - math.sqrt(share)) / 2) for side in image.shape]
    middle = tuple(slice(by, side - by) for by, side in zip(margins, image.shape, strict=True))
    stride = 1 + math.isqrt(image.size) // 256
    sample, covered = image[::stride, ::stride], labels[::stride, ::stride] > 0
    if covered.all() or not covered.any():
        return Faint()
    contrast = float(sample[covered].mean() - sample[~covered].mean())
    sign, least = math.copysign(1, contrast), _LEAST_CONTRAST * abs(contrast) / _SIGNIFICANT
    least = max(least, least_noise / 2)
    if share < 0.5 and not _population(sign * image[middle], _clear(labels[middle]), least, 2):
        return Faint()
    image, clear = sign * image, _clear(labels)
    blobs = _population(image, clear, least, max(_LEAST_COUNT, _LEAST_SHARE * count))
    if blobs is None:
        return Faint()
    return _sized(blobs, image, clear) if blobs.distinct else Faint(blobs.count)


def _clear(labels: np.ndarray) -> np.ndarray:
    """1 on the ground, and 0 on and beside the particles."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _MARGIN_PX + 1,) * 2)
    return cv2.erode((labels == 0).view(np.uint8), disc).astype(np.float32)


def _population(
    image: np.ndarray, clear: np.ndarray, least_noise: float, least_count: float
) -> _Blobs | None:
    """At the finest binning that shows nearly all of the blobs, and distinctly if any does."""
    seen = []
    for binning in _BINNINGS:
        if min(image.shape) < _LEAST_SIDE_PX or cv2.countNonZero(clear) < _LEAST_SIDE_PX**2:
            break
        if blobs := _blobs(image, clear, least_noise, binning):
            seen.append(blobs)
        half = (image.shape[1] // 2, image.shape[0] // 2)
        image, clear = (cv2.resize(v, half, interpolation=cv2.INTER_AREA) for v in (image, clear))
        clear = (clear > 0.99).astype(np.float32)
    enough = max([least_count, *(0.7 * blobs.count for blobs in seen)])
    full = [blobs for blobs in seen if blobs.count >= enough]
    return max(full, key=lambda blobs: blobs.distinct, default=None)


def _blobs(image: np.ndarray, clear: np.ndarray, least_noise: float, binning: int) -> _Blobs | None:
    height, ground, noise = _levelled(image, clear, least_noise)
    bumps, pits = (_round_peaks(side, noise) for side in (height, -height))
    count = len(bumps)
    # Noise and grain make as many pits as bumps; lettering and scratches are not round.
    if count <= 4 * len(pits) or count < _LEAST_ROUND * _pieces(height > _SIGNIFICANT * noise):
        return None
    # The bumps of a rough film are only the tail of many more that are half as high.
    contrast = median(bumps)
    crowd = (_pieces(height > contrast / 2) - _pieces(height < -contrast / 2)) / count
    if crowd > _MOST_CROWD:
        return None
    distinct = contrast > _SIZEABLE * noise and crowd < _DISTINCT_CROWD
    return _Blobs(count, distinct, contrast, noise, height, ground, binning)


def _pieces(mask: np.ndarray) -> int:
    return cv2.connectedComponents(mask.view(np.uint8))[0] - 1


def _levelled(
    image: np.ndarray, clear: np.ndarray, least_noise: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """The smoothed height above the ground, the ground, and its scatter."""
    some = np.flatnonzero(clear)
    some = some[:: len(some) // 20_000 + 1]
    ground = np.full_like(image, median(image.ravel()[some]))
    quiet, rest = clear, (image - ground) * clear
    for _ in range(3):
        rise = roughly_blurred(rest * quiet, _GROUND_PX)
        rise /= roughly_blurred(quiet, _GROUND_PX) + np.float32(1e-3)
        ground += rise
        rest -= rise * clear
        height = blurred(rest, _SMOOTHING_PX)
        # From the lower side, which particles do not reach.
        low, level = quantiles(in_order(height.ravel()[some]), (0.1587, 0.5)).tolist()
        noise = max(level - low, least_noise)
        if np.abs(rise.ravel()[some]).mean() < _SETTLED * noise:
            break
        calm = (height < level + 3 * noise).view(np.uint8)
        quiet = clear * cv2.erode(calm, np.ones((5, 5), np.uint8))
    return height, ground, noise


def _round_peaks(height: np.ndarray, noise: float) -> np.ndarray:
    """Heights of the significant bumps that are round, and wider than a point, at half height."""
    foot = height > _FOOT * noise
    where = np.flatnonzero(foot)
    values = height.ravel()[where]
    if not (values > _SIGNIFICANT * noise).any():
        return values[:0]
    count, labels = cv2.connectedComponents(foot.view(np.uint8))
    owner, peaks = labels.ravel()[where], np.zeros(count, np.float32)
    np.maximum.at(peaks, owner, values)
    labels.ravel()[where[values < peaks[owner] / 2]] = 0
    area, _, _, yy, xx, yx = Runs.of(labels).moments(count)
    filled = area > 0.9 * 4 * np.pi * np.sqrt(np.maximum(yy * xx - yx**2, 0))
    is_round = filled & (elongation(yy, xx, yx) < 1.8) & (area >= _LEAST_AREA_PX)
    return peaks[is_round & (peaks > _SIGNIFICANT * noise)]


def _sized(blobs: _Blobs, image: np.ndarray, clear: np.ndarray) -> Faint:
    """Outlined as the bright ones were, in the image without those."""
    height = cv2.resize(blobs.height, image.shape[::-1], interpolation=cv2.INTER_CUBIC) * clear
    level, noise = np.zeros((1, 1)), np.full((1, 1), blobs.noise)
    scene = Scene(height, False, blobs.contrast, level, noise, _SMOOTHING_PX * blobs.binning)
    outlines = half_height_outlines(scene)
    labels = label_particles(outlines.mask, outlines.cores, scene.roughness_px)
    typical = plainness(labels, scene).typical
    labels *= typical[labels]
    if typical.sum() < _LEAST_OUTLINED * blobs.count:
        return Faint(blobs.count)
    ground = cv2.resize(blobs.ground, image.shape[::-1])
    error = move_to_edges(labels, (image - ground) * clear)
    return Faint(max(blobs.count - int(typical.sum()), 0), labels, error)
