"""Labelling voxels with a random forest, trained on scribbles."""

from collections.abc import Callable

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from nuscope.analyze.tomography.kernels.blocks import Block, blurred, reach, slabs_of_blocks
from nuscope.model.arrays import Array

_SCALES = (0.7, 1.5, 3.5)
_MOST_SIGMA_Z = 1.5
_MOST_EXAMPLES = 6000  # of a class
MARGIN = (reach(_MOST_SIGMA_Z), reach(_SCALES[-1]) + reach(_SCALES[0]) + 2)


def features(block: Block, depth_ratio: float) -> np.ndarray:
    """Grey level, slope, curvature and texture at three scales: (z, y, x, feature) of the core."""
    raw = block.values.astype(np.float32)
    roughness = np.abs(raw - blurred(raw, _SCALES[0]))
    found = [raw[block.core]]
    for scale in _SCALES:
        along_z = min(scale * depth_ratio, _MOST_SIGMA_Z)
        smooth = blurred(raw, scale, along_z)
        dy, dx = np.gradient(smooth, axis=(1, 2))
        bend = np.gradient(dy, axis=1) + np.gradient(dx, axis=2)
        maps = (smooth, np.hypot(dy, dx), bend, blurred(roughness, scale, along_z))
        found += [each[block.core] for each in maps]
    return np.stack(found, axis=-1)


def train_forest(
    volume: Array, marks: np.ndarray, classes: np.ndarray, depth_ratio: float
) -> tuple[Callable[[Block], np.ndarray], float]:
    """The labeller of a block's core, and its out-of-bag accuracy.

    `marks` are the (z, y, x) of the scribbled voxels, and `classes` their labels.
    """
    rng = np.random.default_rng(0)
    members = (np.flatnonzero(classes == label) for label in np.unique(classes))
    kept = np.concatenate([rng.permutation(each)[:_MOST_EXAMPLES] for each in members])
    (z, y, x), classes = marks[kept].T, classes[kept]
    examples = np.empty((len(kept), 1 + 4 * len(_SCALES)), np.float32)
    for blocks in slabs_of_blocks(volume, MARGIN, lambda run: bool(_within(z, run).any())):
        for block in blocks:
            slices, rows = block.where
            here = _within(z, slices) & _within(y, rows)
            if here.any():
                at = (z[here] - slices.start, y[here] - rows.start, x[here])
                examples[here] = features(block, depth_ratio)[at]
    forest = RandomForestClassifier(
        40,
        max_depth=12,
        min_samples_leaf=2,
        oob_score=True,
        random_state=0,
    ).fit(examples, classes)

    def label(block: Block) -> np.ndarray:
        planes = features(block, depth_ratio)
        labels = [forest.predict(plane.reshape(-1, plane.shape[-1])) for plane in planes]
        return np.reshape(labels, planes.shape[:-1])

    return label, float(forest.oob_score_)


def _within(positions: np.ndarray, run: slice) -> np.ndarray:
    return (run.start <= positions) & (positions < run.stop)
