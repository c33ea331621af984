"""Moving outlines to the edge that the particles' grey levels show."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from nuscope.analyze.kernels.blur import blurred
from nuscope.analyze.sizing.kernels.edge_fit import REACH, fit_edge
from nuscope.analyze.sizing.kernels.shapes import Runs

_LEAST_RADIUS_PX = 2.5
_MOST_SAMPLES, _MOST_SAMPLE_AREA = 60, 60_000
_LEAST_MOVE_PX, _LEAST_GROWTH = 0.2, 0.015
_SIZE_POWER = 0.85  # a sphere's shortfall grows nearly as its radius
_SMOOTHING_PX = 1.0
# Bounds of a diameter's relative error, from `particles_accuracy`.
_UNFITTED_ERROR, _SHAPE_ERROR = 0.05, 0.02
_GROWTH_ERROR, _TEXTURE_ERROR = 0.25, 0.25  # times the growth, and times the texture


@dataclass(frozen=True)
class _Patch:
    """A particle's surroundings, and each pixel's `depth` inside its outline (negative outside).

    `radius` is the greatest depth: of a rod, half its width.
    """

    box: tuple[slice, slice]
    depth: np.ndarray
    radius: float

    @classmethod
    def of(cls, labels: np.ndarray, label: int, bounds: np.ndarray, margin: float) -> "_Patch":
        (top, left, bottom, right), by = bounds.tolist(), math.ceil(margin) + 2
        box = np.s_[max(top - by, 0) : bottom + by + 1, max(left - by, 0) : right + by + 1]
        own = (labels[box] == label).view(np.uint8)
        inward, outward = (
            cv2.distanceTransform(side, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
            for side in (own, 1 - own)
        )
        depth, area = blurred(inward - outward + 0.5 - own, _SMOOTHING_PX), int(own.sum())
        depth -= np.partition(depth, -area, axis=None)[-area]  # so that smoothing costs no area
        return cls(box, depth, min(math.sqrt(area / math.pi), float(inward.max()) + 0.3))


def move_to_edges(labels: np.ndarray, image: np.ndarray) -> float:
    """Grow or shrink the `labels` in place, as one fit to particles of middling size says.

    Returns a 95 % bound of the error that their diameters may still share, as a share of them.
    """
    runs = Runs.of(labels)
    count = int(runs.label.max(initial=0)) + 1
    area, bounds = np.bincount(runs.label, runs.length, count), runs.bounds(count).T
    radii = np.sqrt(area / np.pi)
    present = np.flatnonzero((radii >= _LEAST_RADIUS_PX) & (area < labels.size / 2))
    profiles, sampled_radii = [], []
    for label in _middling(present, area):
        patch = _Patch.of(labels, label, bounds[label], REACH * radii[label])
        if (profile := _profile(patch, labels[patch.box], label, image[patch.box])) is not None:
            profiles.append(profile)
            sampled_radii.append(patch.radius)
    fit = fit_edge(*np.hstack(profiles)) if profiles else None
    if fit is None:
        return _UNFITTED_ERROR
    usual, texture_error = float(np.mean(sampled_radii)), _TEXTURE_ERROR * fit.texture
    if abs(fit.growth) < max(fit.is_flat * _LEAST_MOVE_PX / usual, _LEAST_GROWTH):
        return math.hypot(texture_error, 0 if fit.is_flat else _SHAPE_ERROR)
    for label in present:
        patch = _Patch.of(labels, label, bounds[label], abs(fit.growth) * (radii[label] + usual))
        by = fit.growth * usual * (patch.radius / usual) ** _SIZE_POWER
        around = labels[patch.box]
        if by > 0:
            around[(patch.depth > -by) & (around == 0)] = label
        else:
            around[(patch.depth < -by) & (around == label)] = 0
    return math.hypot(texture_error, _SHAPE_ERROR, _GROWTH_ERROR * fit.growth)


def _middling(present: np.ndarray, area: np.ndarray) -> np.ndarray:
    """Labels whose area is near the median, nearest first; a few, if they are large."""
    if not len(present):
        return present
    sizes = area[present]
    usual = np.quantile(sizes, 0.5, weights=np.sqrt(sizes), method="inverted_cdf")
    off = np.abs(np.log(sizes / usual))
    most = min(_MOST_SAMPLES, math.ceil(_MOST_SAMPLE_AREA / usual), np.count_nonzero(off < 0.7))
    return present[np.argsort(off, kind="stable")[:most]]


def _profile(patch: _Patch, labels: np.ndarray, label: int, image: np.ndarray) -> np.ndarray | None:
    """Rows of distance from the middle in radii, and grey level from ground (0) to body (1), of
    the pixels that lie clear of other particles. None if too little ground is in sight."""
    others = ((labels > 0) & (labels != label)).view(np.uint8)
    distance = 1 - patch.depth / patch.radius
    clear = distance < 1 + REACH
    if others.any():
        clear &= cv2.distanceTransform(1 - others, cv2.DIST_L2, 3) > REACH * patch.radius
    distance, levels = distance[clear], image[clear]
    body, ground = levels[distance < 1], levels[distance > 1 + REACH / 2]
    if min(len(body), len(ground)) < patch.radius**2 / 3 or body.mean() == ground.mean():
        return None
    return np.array([distance, (levels - ground.mean()) / (body.mean() - ground.mean())])
