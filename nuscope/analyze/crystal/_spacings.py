"""Spacings as the columns and the main value of a result."""

import numpy as np

from nuscope.model.result import Z95, Value


def spacing_columns(frequency: np.ndarray, error: np.ndarray, unit: str) -> dict[str, np.ndarray]:
    """Spacings in `unit` with the half-widths of their 95 % intervals, from their reciprocals."""
    return {
        f"d_{unit}": 1 / frequency,
        f"d_ci95_{unit}": Z95 * error / frequency**2,
        f"g_per_{unit}": frequency,
    }


def strongest_spacing(table: dict[str, np.ndarray], unit: str | None, by: str) -> dict[str, Value]:
    """The spacing of the row that is highest in the column `by`; its radius if it has none."""
    name, unit = ("d", unit) if unit else ("radius", "px")
    if not len(table[by]):
        return {name: Value(None, unit)}
    row = table[by].argmax()
    return {
        name: Value.normal(
            table[f"{name}_{unit}"][row], table[f"{name}_ci95_{unit}"][row] / Z95, unit
        )
    }
