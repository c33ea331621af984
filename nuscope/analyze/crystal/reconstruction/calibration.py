"""Fitted numbers. `python -m scripts.benchmarks._fit_structure` writes this file."""

WEIGHTS: dict[str, float] = {
    "likelihood": 1.01,
    "halvings": 1.39,
    "crowded": 0.94,
    "slender": -1.21,
    "neutral": 3.39,
    "neutral_by_rare_states": 2.22,
    "metal_rich": -1.46,
    "metal_poor": 0.52,
    "atoms": -0.74,
    "formula_size": 1.12,
    "formula_largest": -0.56,
    "formula_units": -1.59,
    "equal_parts": 2.45,
    "kinds_of_column": -0.04,
    "kinds_of_site": -1.32,
    "empty_columns": 0.74,
    "unseen_atoms": -0.31,
    "partly_unseen": -1.1,
    "tall_columns": -1.73,
    "stacked_cations": -2.02,
    "mixed_columns": -0.23,
    "mixed_anions": 0.06,
    "bare": -1.59,
    "thick": -1.46,
    "one_anion": -0.13,
    "odd_anions": -0.27,
    "few_bonds": -1.91,
    "under_six_bonds": -1.52,
    "loose_anions": -0.85,
    "level_bonds": -0.94,
}
"""The log odds that a unit of each of `plausibility.traits` adds to a candidate."""

CURVES: dict[str, tuple[float, ...]] = {
    "formula": (1.27, 0.57, -0.68, -0.3, -0.57, -0.26),
    "cell": (0.17, 0.5, 0.26, 0.33, -0.08, -0.15),
    "whole": (0.77, 0.51, -0.53, 0.05, -0.42, -0.06),
    "column": (0.69, 0.45, -0.29, 0.29, -0.35, -0.0),
}
"""Logistic curves from the terms of `ranking.weigh` to the chance of being right."""
