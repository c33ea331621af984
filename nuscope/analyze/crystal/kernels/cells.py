"""The cells around one cell of a plane lattice."""

import numpy as np


def cells_within(reach: int) -> np.ndarray:
    """Every pair of whole indices from -`reach` to `reach`, as rows."""
    return np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
