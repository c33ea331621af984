"""Colour pictures as signals of one value a pixel."""

from operator import itemgetter
from typing import Any

import numpy as np

from nuscope.io.lazy import transformed
from nuscope.model.arrays import LAZY_BYTES, Array

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def planes(pixels: Array) -> dict[str, Array]:
    """Grey first, then red, green and blue if they differ. Colour is the last axis."""
    if pixels.nbytes <= LAZY_BYTES:
        pixels = np.asarray(pixels[:])
    red, *others = (transformed(pixels, itemgetter((..., at))) for at in range(pixels.shape[-1]))
    in_memory = isinstance(pixels, np.ndarray)
    if len(others) < 2 or (in_memory and all(np.array_equal(red, other) for other in others[:2])):
        return {"image": red}
    luminance = transformed(pixels, lambda frames: frames[..., :3] @ _LUMA)
    return {"luminance": luminance, "red": red, "green": others[0], "blue": others[1]}


def planes_of_fields(pixels: Any) -> dict[str, Array]:
    """`planes` of a structured array that has a field a colour, as RosettaSciIO gives them."""
    values = np.asarray(pixels)
    return planes(np.stack([values[field] for field in pixels.dtype.names], axis=-1))
