"""Flat layers of any orientation in a sample, from its lowest cosine coefficients."""

from functools import lru_cache

import numpy as np

from nuscope.analyze.tomography.kernels.census import cosine_basis
from nuscope.analyze.tomography.kernels.surface import even_directions

PROFILE_TERMS = 10
_SOUGHT_ORDERS = np.arange(1, 13)  # in half waves across the sample
# By the number of dimensions. A few random media pass for layered, and get a wider interval.
_CELLS, _NORMALS, _LEAST_CONTRAST = {2: 24, 3: 16}, {2: 90, 3: 1200}, {2: 2.3, 3: 3.0}


def layer_profiles(cosines: np.ndarray) -> np.ndarray | None:
    """Each phase's cosine coefficients along the normal of the layers; None if none show them.

    `cosines[phase]` are orthonormal DCT coefficients. The sample is cut into slabs of equal
    volume, so that order zero is still its mean. A rare phase hides its layers, so the phase that
    shows them best speaks for all.
    """
    cells = cosines.reshape(len(cosines), *(size for size in cosines.shape[1:] if size > 1))
    ndim = cells.ndim - 1
    if ndim < 2:
        return None
    cells = cells[tuple(map(slice, [None] + [_CELLS[ndim]] * ndim))]
    shape = cells.shape[1:]
    if np.prod(shape) <= PROFILE_TERMS:
        return None
    for size in shape:
        cells = np.tensordot(cells, cosine_basis(size, size), (1, 0))
    normals, rays = _rays(shape)
    spectra = np.fft.rfftn(cells, [2 * size for size in shape], range(1, ndim + 1))
    power = (np.abs(spectra.reshape(len(cells), -1)[:, rays]) ** 2).sum(axis=2)
    # Not the median: fibres spread their power over a whole circle of directions.
    contrast = power / (np.percentile(power, 80, axis=1, keepdims=True) + 1e-30)
    if not contrast.max() > _LEAST_CONTRAST[ndim]:
        return None
    places = np.indices(shape).reshape(ndim, -1).T / shape
    order = np.argsort(places @ normals[contrast.max(axis=0).argmax()], kind="stable")
    return cells.reshape(len(cells), -1)[:, order] @ cosine_basis(len(order), PROFILE_TERMS + 1).T


@lru_cache(2)
def _rays(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Trial normals, and the flat indices of their waves in a half spectrum of twice the size."""
    ndim = len(shape)
    normals = even_directions(ndim == 2, _NORMALS[ndim])[:, ::-1][:, :ndim]
    orders = np.rint(normals.T[..., None] * _SOUGHT_ORDERS).astype(int)
    within = [np.clip(each, -size, size - 1) for each, size in zip(orders, shape, strict=True)]
    half = [2 * size for size in shape[:-1]] + [shape[-1] + 1]
    return normals, np.asarray(np.ravel_multi_index(within, half, mode="wrap"))
