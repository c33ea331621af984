"""The particles that the network sees in an image at one magnification."""

from dataclasses import dataclass

import cv2
import numpy as np

from nuscope.analyze.sizing.kernels.hills import label_hills
from nuscope.analyze.sizing.kernels.network import predict

_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_LEAST_DIP, _LEAST_TOP = 0.22, 0.3


@dataclass(frozen=True)
class View:
    """Labels at the view's own size, and by label how well each region bears out the network."""

    labels: np.ndarray
    chance: np.ndarray
    quality: np.ndarray
    area: np.ndarray


def look(image: np.ndarray, zoom: float) -> View:
    size = [max(round(side * zoom), 8) for side in image.shape[::-1]]
    seen = cv2.resize(image, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    return view_of(*predict(seen))


def view_of(chance: np.ndarray, depth: np.ndarray) -> View:
    depth = cv2.GaussianBlur(depth, (5, 5), 0.7)
    landscape = np.pad(np.where(chance > 0.5, depth, -np.inf), 1, constant_values=-np.inf)
    where, framed = np.flatnonzero(landscape >= 0), np.zeros(landscape.shape, np.int32)
    if len(where):
        hills = label_hills(landscape, where, _one_particle)
        framed.ravel()[where] = np.unique(hills, return_inverse=True)[1] + 1
    labels = framed[1:-1, 1:-1].copy()
    owner, area = labels.ravel(), np.bincount(labels.ravel())

    # A real particle's outline has the depths that were predicted for it.
    edges = cv2.morphologyEx(labels.astype(np.float32), cv2.MORPH_GRADIENT, _CROSS) > 0
    distance = cv2.distanceTransform(((labels > 0) & ~edges).view(np.uint8), cv2.DIST_L2, 5).ravel()
    distance = np.minimum(distance, max(labels.shape)) + 0.3
    deepest = np.zeros(len(area), np.float32)
    np.maximum.at(deepest, owner, distance)
    drawn, told = distance / deepest[owner], depth.ravel()
    fit = np.bincount(owner, np.minimum(drawn, told)) / (
        np.bincount(owner, np.maximum(drawn, told)) + 1e-9
    )
    quality = fit * np.bincount(owner, chance.ravel()) / np.maximum(area, 1)
    quality[0] = 0
    return View(labels, chance, quality, area)


def _one_particle(top: float, saddle: float) -> bool:
    return top - saddle < _LEAST_DIP * top or top < _LEAST_TOP
