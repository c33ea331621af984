"""Joining regions that were cut apart where the image shows nothing, as happens to rods."""

import cv2
import numpy as np

from nuscope.analyze.kernels.blur import blurred
from nuscope.analyze.kernels.levels import median
from nuscope.analyze.sizing.kernels.shapes import Runs

_NO_NECK = 0.9  # the seam's width, as a share of the narrower region's
_FAINT = 0.25  # a seam's slope above the pair's own, as a share of that around it


def join_across_seams(labels: np.ndarray, image: np.ndarray) -> None:
    """In place: two regions become one if neither a neck nor a line in the image parts them."""
    count = int(labels.max()) + 1
    pairs = _touching(labels, count)
    if not len(pairs):
        return
    bounds, owner = Runs.of(labels).bounds(count).T, np.arange(count)
    for pair in pairs:
        one, other = owner[pair]
        if one == other:
            continue
        first, last = bounds[[one, other], :2].min(axis=0), bounds[[one, other], 2:].max(axis=0)
        box = tuple(map(slice, np.maximum(first - 4, 0), last + 5))
        around = labels[box]
        if _are_one(around == one, around == other, image[box]):
            around[around == other] = owner[owner == other] = one
            bounds[one] = *first, *last


def _touching(labels: np.ndarray, count: int) -> np.ndarray:
    """Pairs of labels, those with the longest seam first."""
    codes = []
    for one, other in ((labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])):
        meet = (one != other) & (one > 0) & (other > 0)
        pair = np.sort([one[meet], other[meet]], axis=0).astype(np.intp)
        codes.append(pair[0] * count + pair[1])
    pairs, lengths = np.unique(np.concatenate(codes), return_counts=True)
    return np.column_stack(np.divmod(pairs[np.argsort(-lengths, kind="stable")], count))


def _are_one(one: np.ndarray, other: np.ndarray, image: np.ndarray) -> bool:
    depth = cv2.distanceTransform((one | other).view(np.uint8), cv2.DIST_L2, 5)
    seam = (cv2.dilate(one.view(np.uint8), np.ones((3, 3), np.uint8)) > 0) & other
    top = float(min(depth[one].max(), depth[other].max(), max(depth.shape)))
    if depth[seam].max() < _NO_NECK * top:
        return False
    body, rim = depth > top / 2, (depth > 0) & (depth < 1.5)
    if not ((seam & body).any() and rim.any()):
        return False
    # The steepest slope nearby, since an outline may lie a little off its edge or in a groove.
    reach = np.ones((2 * round(1 + top / 10) + 1,) * 2, np.uint8)
    slope = cv2.morphologyEx(blurred(image, 1 + top / 20), cv2.MORPH_GRADIENT, reach)
    return bool(slope[seam & body].mean() - median(slope[body]) < _FAINT * slope[rim].mean())
