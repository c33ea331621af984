"""Drift: error and interval coverage on simulated series."""

import numpy as np

import nuscope
from fixtures.drifting import blob_series, lattice_series, wander
from scripts.benchmarks.harness import Row


def run(folder):
    axes = [nuscope.Axis("frame", 16), *(nuscope.Axis(name, 256, 1, "nm") for name in "yx")]
    for name, series in (("lattice at 3 counts", lattice_series), ("blobs", blob_series)):
        errors, bars = [], []
        for seed in range(100, 160):
            truth = wander(seed, 16, pace=(1.2, -1.7), jitter=0.6)
            table = nuscope.analyze.drift(nuscope.Dataset(series(seed, truth), axes)).table
            errors.append((np.c_[table["shift_y_nm"], table["shift_x_nm"]] - truth)[1:])
            bars.append(np.c_[table["shift_y_ci95_nm"], table["shift_x_ci95_nm"]][1:])
        yield Row(f"drift, {name}: RMS error", np.sqrt(np.mean(np.square(errors))), "px")
        yield Row(f"drift, {name}: largest error", np.abs(errors).max(), "px")
        yield Row(f"drift, {name}: coverage", 100 * np.mean(np.abs(errors) < bars), "%")
