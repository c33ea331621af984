"""The errors of `align_slices` and `tilt_align` on simulated specimens."""

import numpy as np

from fixtures import media, tilts
from fixtures.datasets import calibrated, tilt_series
from nuscope.analyze import align_slices, tilt_align
from scripts.benchmarks.harness import Row

TRIALS = 4
EVERY_3, EVERY_2 = tilts.ANGLES, np.arange(-60, 61, 2.0)
# The specimen, the image's side, the angles, the axis and the noise.
SERIES = {
    "object": (lambda rng: tilts.cluster(rng, 96), 96, EVERY_3, 7, 0.02),
    "small, noisy object": (lambda rng: tilts.cluster(rng, 64, 8), 64, EVERY_3, -3, 0.05),
    "large object": (lambda rng: tilts.cluster(rng, 172), 172, np.arange(-60, 61, 1.5), 8, 0.01),
    "slab, distinct particles": (
        lambda rng: tilts.slab(rng, 128, 30, 0.005, hard=False),
        128,
        EVERY_2,
        80,
        0.04,
    ),
    "slab, crowded": (lambda rng: tilts.slab(rng, 96, 20, 0.06, hard=False), 96, EVERY_2, 3, 0.02),
    "thin film, crowded": (lambda rng: tilts.slab(rng, 96, 8, 0.04), 96, EVERY_3, -70, 0.04),
}


def shifts_of(result):
    return np.c_[result.table["shift_y_nm"], result.table["shift_x_nm"]]


def tilt_errors(rng, specimen, side, angles, axis, noise):
    """Along, across and of the axis; and how many of two intervals, shifts' and axis's, hold."""
    shifts = rng.normal(0, 3, (len(angles), 2))
    images = tilts.project(specimen(rng), (side, side), angles, shifts, axis)
    result = tilt_align(tilt_series(tilts.noisy(rng, images, noise), angles))
    along, across = tilts.shift_errors(shifts_of(result), shifts, angles, axis)
    said = np.hypot(result.table["shift_y_ci95_nm"], result.table["shift_x_ci95_nm"]).mean()
    found = result.values["axis_angle"]
    held = int(np.hypot(along, across) < said) + int(found.ci95[0] < axis < found.ci95[1])
    return along, across, found.value - axis, held


def run(folder):
    rng = np.random.default_rng(11)
    for name, series in SERIES.items():
        along, across, axis, held = np.array([tilt_errors(rng, *series) for _ in range(TRIALS)]).T
        for what, errors, unit in (
            ("along", along, "px"),
            ("across", across, "px"),
            ("of", axis, "deg"),
        ):
            yield Row(f"{name}, {what} the axis, RMS", np.sqrt(np.mean(errors**2)), unit)
        yield Row(f"{name}, intervals that hold, of {2 * TRIALS}", held.sum(), "")
    stack, shifts = media.serial_slices(rng, 16, 256, 3)
    errors = shifts_of(align_slices(calibrated(stack))) - shifts
    yield Row("slices, RMS error of a pair", np.diff(errors, axis=0).std(), "px")
    stack, shifts = media.serial_slices(rng, 200, 128, 3, cap_rows=48, slant=0.3)
    errors = shifts_of(align_slices(calibrated(stack), reference_y_px=(4, 36))) - shifts
    yield Row("200 slices with a reference region, largest error", np.abs(errors).max(), "px")
