"""Fitted numbers. `python -m scripts.benchmarks._fit_structure` writes this file."""

WEIGHTS: dict[str, float] = {
    "likelihood": 0.89,
    "halvings": 0.53,
    "crowded": 0.08,
    "slender": -0.24,
    "neutral": 2.89,
    "neutral_by_rare_states": 1.68,
    "metal_rich": -0.48,
    "metal_poor": -0.1,
    "atoms": -0.8,
    "formula_size": 0.86,
    "formula_largest": -0.71,
    "formula_units": -1.58,
    "equal_parts": 1.79,
    "kinds_of_column": -1.22,
    "kinds_of_site": -1.55,
    "empty_columns": -0.87,
    "unseen_atoms": -0.2,
    "partly_unseen": -0.94,
    "tall_columns": -2.53,
    "stacked_cations": -1.55,
    "mixed_columns": 0.84,
    "mixed_anions": -0.24,
    "bare": -1.4,
    "thick": -1.85,
    "one_anion": -0.39,
    "odd_anions": -0.47,
    "few_bonds": -0.42,
    "under_six_bonds": -1.35,
    "loose_anions": -0.62,
    "level_bonds": -0.37,
}
"""The log odds that a unit of each of `plausibility.traits` adds to a candidate."""

CURVES: dict[str, tuple[float, ...]] = {
    "formula": (0.13, 0.82, -0.32, 0.17, -0.1, 0.15),
    "cell": (0.83, 0.18, 0.18, 2.2, -0.19, -0.13),
    "whole": (0.12, 0.52, -0.36, 0.64, -0.24, 0.14),
    "column": (0.59, 0.51, -0.35, 0.46, -0.71, -0.05),
}
"""Logistic curves from the terms of `ranking.weigh` to the chance of being right."""
