"""A small U-Net that says which pixels belong to particles, and how deep inside each they lie.

`scripts/train_particles.py` makes its weights, from simulated micrographs alone.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from nuscope.analyze.kernels.levels import median

WEIGHTS = Path(__file__).with_name("network.npz")
WIDTHS = (16, 32, 48, 64, 64)
_CELL = 2 ** len(WIDTHS)


def standardised(image: np.ndarray) -> np.ndarray:
    """The network's input, which is the same for any offset and gain."""
    return np.arcsinh((image - median(image[::2, ::2])) / (image.std() + 1e-12))


def wiring(
    x: Any,
    layer: Callable[[str, Any, int, int], Any],
    halved: Callable[[Any], Any],
    doubled: Callable[[Any], Any],
    strongest: Callable[[Any], Any],
) -> Any:
    """The network, for training and for use. `layer(name, x, channels, size)` is a rectified
    convolution. Blocks of 2 × 2 pixels come in as 4 channels, and go out as 2 × 4."""
    skips = []
    for level, width in enumerate(WIDTHS):
        x = layer(f"down{level}", halved(x) if level else x, width, 3)
        x = x + layer(f"again{level}", x, width, 3)
        skips.append(x)
    x = x + layer("context", strongest(x), WIDTHS[-1], 1)
    for level in reversed(range(len(WIDTHS) - 1)):
        x = doubled(layer(f"narrow{level}", x, WIDTHS[level], 1)) + skips[level]
        x = x + layer(f"up{level}", x, WIDTHS[level], 3)
    return layer("head", x, 8, 1)


def predict(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By pixel: the chance of a particle, and the depth from its outline (0) to its middle (1)."""
    rows, columns = image.shape
    padded = np.pad(standardised(image), ((0, -rows % _CELL), (0, -columns % _CELL)), "edge")
    tall, wide = len(padded) // 2, padded.shape[1] // 2
    blocks = padded.reshape(tall, 2, wide, 2).transpose(0, 2, 1, 3).reshape(tall, wide, 4)
    logits = wiring(
        blocks.astype(np.float32),
        _layer,
        lambda x: np.maximum(*(np.maximum(x[at::2, ::2], x[at::2, 1::2]) for at in (0, 1))),
        lambda x: x.repeat(2, axis=0).repeat(2, axis=1),
        lambda x: x.max(axis=(0, 1), keepdims=True),
    )
    maps = logits.reshape(tall, wide, 2, 2, 2).transpose(2, 0, 3, 1, 4).reshape(2, *padded.shape)
    chance, depth = 0.5 + 0.5 * np.tanh(0.5 * maps[:, :rows, :columns])
    return chance, depth


@cache
def _weights() -> dict[str, np.ndarray]:
    with np.load(WEIGHTS) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}


def _layer(name: str, x: np.ndarray, channels: int, size: int) -> np.ndarray:
    """Each row of the kernel is one matrix product, on windows of the flattened, padded input."""
    kernel, (rows, columns, given) = _weights()[name], x.shape
    if size == 1:
        y = (x.reshape(-1, given) @ kernel[0, 0]).reshape(rows, columns, channels)
    else:
        padded = np.zeros((rows + 3, columns + 2, given), np.float32)
        padded[1:-2, 1:-1] = x
        windows = np.lib.stride_tricks.sliding_window_view(padded.ravel(), 3 * given)[::given]
        windows, row = np.ascontiguousarray(windows), columns + 2
        y = windows[: rows * row] @ kernel[0].reshape(-1, channels)
        for at in (1, 2):
            y += windows[at * row : (at + rows) * row] @ kernel[at].reshape(-1, channels)
        y = y.reshape(rows, row, channels)[:, :columns]
    y = y + _weights()[f"{name}_bias"]
    return y if name == "head" else np.maximum(y, 0, out=y)
