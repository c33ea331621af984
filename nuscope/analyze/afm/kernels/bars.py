"""Which regions of a scan are one surface, as the floor is that a grating's bars cut up."""

import numpy as np

_LINES, _LEAST_CONTACTS = 64, 6
_OTHER = 255


def families(touching: np.ndarray, levels: np.ndarray) -> list[np.ndarray]:
    """The labels of the low regions and of the high ones, if they alternate; or else nothing.

    Terraces do not alternate: some lie above one neighbour and below another.
    """
    below = (touching & (levels[:, None] < levels)).any(axis=1)
    above = (touching & (levels[:, None] > levels)).any(axis=1)
    if (below & above).any() or min(below.sum(), above.sum()) < 2:
        return []
    return [np.flatnonzero(below), np.flatnonzero(above)]


def neighbours(regions: np.ndarray, steep: np.ndarray, count: int) -> np.ndarray:
    """For each two of `count` labels, whether nothing but an edge lies between their regions."""
    counts = np.zeros((_OTHER + 1, _OTHER + 1), np.int32)
    for labels, edges in ((regions, steep), (regions.T, steep.T)):
        some = slice(None, None, max(len(labels) // _LINES, 1))
        lines = np.where((labels[some] == 0) & (edges[some] == 0), _OTHER, labels[some])
        met = np.pad(lines, ((0, 0), (0, 1)), constant_values=_OTHER).ravel()
        met = met[met > 0]
        changes = np.flatnonzero(met[1:] != met[:-1])
        np.add.at(counts, (met[changes], met[changes + 1]), 1)
    return (counts + counts.T)[:count, :count] >= _LEAST_CONTACTS


def joined(regions: np.ndarray, groups: list[np.ndarray]) -> np.ndarray:
    """The regions with one label for each group, and labels still running on from 1."""
    labels = np.arange(int(regions.max()) + 1)
    for group in groups:
        labels[group] = group[0]
    return np.unique(labels, return_inverse=True)[1].astype(np.uint8)[regions]
