"""Counting noise that is the same on every processor."""

import numpy as np
from scipy import special

_FEW, _MOST_OF_FEW = 12.0, 48


def counted(rng: np.random.Generator, means: np.ndarray) -> np.ndarray:
    """Poisson counts, from one random number a pixel.

    NumPy's sampler draws more or fewer numbers as a mean's last bit falls, which changes all the
    noise after it. Here few counts invert the distribution, and many take its Cornish-Fisher form.
    """
    normal = rng.standard_normal(means.shape, np.float32)
    counts = np.rint(means + np.sqrt(means) * normal + (normal**2 - 1) / 6)
    few = means < _FEW
    mean = means[few].astype(float)
    chance, found = np.exp(-mean), np.zeros(len(mean), np.uint8)
    left = special.ndtr(normal[few].astype(float)) - chance
    for count in range(1, _MOST_OF_FEW):
        if not (more := left > 0).any():
            break
        found += more
        chance *= mean / count
        left -= chance
    counts[few] = found
    return counts.clip(0)
