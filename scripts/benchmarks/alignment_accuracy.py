"""The errors of `align_slices` and `tilt_align` on simulated specimens."""

import numpy as np

from fixtures import media, tilts
from fixtures.datasets import calibrated, tilt_series
from nuscope.analyze import align_slices, tilt_align
from scripts.benchmarks.harness import Row

EVERY_3, EVERY_2 = tilts.ANGLES, np.arange(-60, 61, 2.0)
# The specimen, the image's side, the angles, the axis and the noise.
SERIES = {
    "object": (lambda rng: tilts.cluster(rng, 96), 96, EVERY_3, 7, 0.02),
    "small, noisy object": (lambda rng: tilts.cluster(rng, 64, 8), 64, EVERY_3, -3, 0.05),
    "slab, distinct particles": (
        lambda rng: tilts.slab(rng, 128, 30, 0.005, hard=False),
        128,
        EVERY_2,
        80,
        0.04,
    ),
    "slab, crowded": (lambda rng: tilts.slab(rng, 96, 20, 0.06, hard=False), 96, EVERY_2, 3, 0.02),
}


def shifts_of(result):
    return np.c_[result.table["shift_y_nm"], result.table["shift_x_nm"]]


def run(folder):
    rng = np.random.default_rng(11)
    for name, (specimen, side, angles, axis, noise) in SERIES.items():
        shifts = rng.normal(0, 3, (len(angles), 2))
        images = tilts.project(specimen(rng), (side, side), angles, shifts, axis)
        result = tilt_align(tilt_series(tilts.noisy(rng, images, noise), angles))
        along, across = tilts.shift_errors(shifts_of(result), shifts, angles, axis)
        yield Row(f"{name}, along the axis", along, "px")
        yield Row(f"{name}, across the axis", across, "px")
        yield Row(f"{name}, axis", abs(result.values["axis_angle"].value - axis), "deg")
    stack, shifts = media.serial_slices(rng, 16, 256, 3)
    errors = shifts_of(align_slices(calibrated(stack))) - shifts
    yield Row("slices, RMS error of a pair", np.diff(errors, axis=0).std(), "px")
    stack, shifts = media.serial_slices(rng, 200, 128, 3, cap_rows=48, slant=0.3)
    errors = shifts_of(align_slices(calibrated(stack), reference_y_px=(4, 36))) - shifts
    yield Row("200 slices with a reference region, largest error", np.abs(errors).max(), "px")
