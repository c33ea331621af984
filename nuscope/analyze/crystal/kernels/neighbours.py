"""The nearest of many points in a plane."""

import cv2
import numpy as np

_EXACT_TREE = {"algorithm": 4}  # FLANN's single k-d tree


def nearest(points: np.ndarray, to: np.ndarray, count: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The distances and indices of the `points` nearest each of `to`, by (to, rank).

    Where there are fewer than `count` points, so many ranks are given.
    """
    count = min(count, len(points))
    if not len(to):
        return np.zeros((0, count)), np.zeros((0, count), int)
    tree = cv2.flann.Index(np.ascontiguousarray(points, np.float32), _EXACT_TREE)
    indices, squares = tree.knnSearch(np.ascontiguousarray(to, np.float32), count, params={})
    return np.sqrt(squares), indices
