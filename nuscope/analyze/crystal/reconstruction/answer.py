"""What either line of reconstruction concludes."""

from dataclasses import dataclass

import numpy as np

from nuscope.analyze.crystal.reconstruction.measuring import Projection


@dataclass(frozen=True)
class Candidate:
    """A formula with its probability. `source` is the library's file, if it came from one."""

    formula: str
    probability: float
    source: str | None = None


@dataclass(frozen=True)
class Answer:
    """The best filling, by (column, element), and the ranked formulas.

    The confidences are the probabilities that each column's contents are right, that this is the
    projection's primitive cell, and that both the cell and the formula are.
    """

    projection: Projection
    contents: np.ndarray
    unseen: np.ndarray
    ranked: list[Candidate]
    column_confidence: np.ndarray
    cell_confidence: float
    confidence: float
