"""Least squares within bounds, for the small models that are fitted hundreds of times a call.

SciPy's solver spends several times longer on its own checks than on models of this size.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_MOST_STEPS = 40


@dataclass(frozen=True)
class Solution:
    """The parameters, the weighted residuals (data less model), and the model's slopes there."""

    guess: np.ndarray
    residual: np.ndarray
    jacobian: np.ndarray

    @property
    def chi2(self) -> float:
        return float(self.residual @ self.residual)


def descend(
    evaluate: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    guess: np.ndarray,
    bounds: tuple[np.ndarray, np.ndarray],
    stride: np.ndarray | float = np.inf,
    enough: float = 0.05,
) -> Solution:
    """Levenberg–Marquardt, in steps of at most `stride`, until one gains less χ² than `enough`."""
    (low, high), damping = bounds, 1e-3
    best = Solution(guess, *evaluate(guess))
    for _ in range(_MOST_STEPS):
        pull = best.jacobian.T @ best.residual
        free = ~(((best.guess <= low) & (pull < 0)) | ((best.guess >= high) & (pull > 0)))
        normal = best.jacobian[:, free].T @ best.jacobian[:, free]
        step = np.zeros_like(pull)
        step[free] = np.linalg.solve(
            normal + np.diag(damping * np.diag(normal) + 1e-30), pull[free]
        )
        moved = (best.guess + step.clip(-stride, stride)).clip(low, high)
        trial = Solution(moved, *evaluate(moved))
        gain = best.chi2 - trial.chi2
        best, damping = (trial, damping / 6) if gain > 0 else (best, max(damping * 10, 1e-3))
        if 0 <= gain < enough * (1 + best.chi2 / 250) or damping > 1e4:
            break
    return best
