"""Colour pictures as signals of one value a pixel."""

import numpy as np

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def planes(pixels: np.ndarray) -> dict[str, np.ndarray]:
    """Grey first, then red, green and blue if they differ. Colour is the last axis."""
    red = pixels[..., 0]
    if pixels.shape[-1] < 3 or (pixels[..., 1:3] == red[..., None]).all():
        return {"image": np.ascontiguousarray(red)}
    colours = {name: pixels[..., at] for at, name in enumerate(("red", "green", "blue"))}
    return {"luminance": pixels[..., :3] @ _LUMA} | colours
