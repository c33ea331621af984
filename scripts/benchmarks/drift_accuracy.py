"""Drift: error and interval coverage on simulated series."""

from functools import partial

import numpy as np

import nuscope
from fixtures.datasets import calibrated
from fixtures.drifting import FLAWS, blob_series, lattice_series, textured_series, wander
from scripts.benchmarks.harness import Row

_SCENES = {
    "lattice at 3 counts": lattice_series,
    "blobs": blob_series,
    "texture": textured_series,
    **{f"texture with {flaw}": partial(textured_series, flaw=flaw) for flaw in FLAWS},
    "coarse texture": partial(textured_series, grain=12),
    "coarse texture at 3,000 counts": partial(textured_series, grain=12, counts=3000),
}


def run(folder):
    for name, series in _SCENES.items():
        errors, bars, rates_covered = [], [], []
        for seed in range(100, 130):
            truth = wander(seed, 16, pace=(1.2, -1.7), jitter=0.6)
            result = nuscope.analyze.drift(calibrated(series(seed, truth)))
            table = result.table
            errors.append((np.c_[table["shift_y_nm"], table["shift_x_nm"]] - truth)[1:])
            bars.append(np.c_[table["shift_y_ci95_nm"], table["shift_x_ci95_nm"]][1:])
            for axis, rate in zip("yx", np.polyfit(np.arange(16), truth, 1)[0], strict=True):
                low, high = result.values[f"rate_{axis}"].ci95
                rates_covered.append(low <= rate <= high)
        yield Row(f"drift, {name}: RMS error", np.sqrt(np.mean(np.square(errors))), "px")
        yield Row("largest error", np.abs(errors).max(), "px")
        yield Row("coverage of the shifts", 100 * np.mean(np.abs(errors) < bars), "%")
        yield Row("coverage of the rates", 100 * np.mean(rates_covered), "%")
