import numpy as np
import pytest

from fixtures.drifting import FLAWS, blob_series, lattice_series, textured_series, wander
from nuscope.analyze import drift, figures
from nuscope.model.errors import Declined

NAMES = ("frame", "y", "x")


@pytest.mark.parametrize("series", [lattice_series, blob_series])
def test_shifts_without_hops(dataset, series):
    truth = wander(2, 20)
    result = drift(dataset(series(2, truth), 0.02, names=NAMES), frame_time_s=2)
    found = np.c_[result.table["shift_y_nm"], result.table["shift_x_nm"]] / 0.02
    assert np.sqrt(np.mean((found - truth) ** 2)) < 0.05
    slope = np.polyfit(np.arange(20) * 2, truth[:, 1] * 0.02, 1)[0]
    assert result.values["rate_x"].value == pytest.approx(slope, rel=0.01)
    assert bool(result.warnings) == (series is lattice_series)
    assert figures.png(result, 400).startswith(b"\x89PNG")


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_detectors_flaws_neither_hold_the_frames_nor_narrow_the_intervals(dataset, flaw):
    truth = wander(4, 12)
    result = drift(dataset(textured_series(4, truth, flaw=flaw), names=NAMES))
    errors = np.abs(np.c_[result.table["shift_y_nm"], result.table["shift_x_nm"]] - truth)
    bars = np.c_[result.table["shift_y_ci95_nm"], result.table["shift_x_ci95_nm"]]
    assert errors.max() < 0.3 and np.mean(errors <= bars) > 0.8
    assert any("hot" in warning for warning in result.warnings) == (flaw in FLAWS[:2])


def test_a_blank_frame_gets_no_shift(dataset):
    frames = blob_series(3, wander(3, 8), 128)
    frames[4] = np.random.default_rng(0).poisson(8, frames[4].shape)
    result = drift(dataset(frames, unit=None, names=NAMES))
    assert np.flatnonzero(np.isnan(result.table["shift_x_px"])).tolist() == [4]


@pytest.mark.parametrize("scene", ["noise", "flat", "stripes", "nan"])
def test_declines(dataset, scene):
    noise = np.random.default_rng(1).normal(size=(12, 96, 96))
    frames = {"noise": noise, "flat": 0 * noise, "stripes": noise + np.sin(np.arange(96.0))}
    with pytest.raises(Declined):
        drift(dataset(frames.get(scene, noise * np.nan), names=NAMES))


@pytest.mark.parametrize("noise", [0, 0.1, 3])
@pytest.mark.parametrize("shading", ["ramp", "vignette"])
def test_shading_alone_is_declined(dataset, shading, noise):
    y, x = np.indices((64, 50))
    scene = 2.0 * y + x if shading == "ramp" else 500 * np.cos(np.hypot(y - 30, x - 20) / 50)
    with pytest.raises(Declined):
        drift(dataset(np.random.default_rng(2).normal(scene, noise, (7, 64, 50)), names=NAMES))


@pytest.mark.parametrize("moves", [False, True])
def test_a_steep_ramp_neither_holds_the_frames_nor_leaves_the_sum(dataset, moves):
    truth, ramp = wander(5, 8), 5.0 * np.arange(128)
    frames = textured_series(5, truth) + ramp - moves * 5 * truth[:, 1, None, None]
    result = drift(dataset(frames, names=NAMES))
    assert np.abs(np.c_[result.table["shift_y_nm"], result.table["shift_x_nm"]] - truth).max() < 0.2
    assert np.polyfit(ramp, result.data.array.mean(axis=0), 1)[0] == pytest.approx(8, rel=0.03)


def test_intervals_hold_on_a_coarse_scene(dataset):
    ratios = []
    for seed in range(40):
        truth = wander(seed, 8)
        table = drift(dataset(textured_series(seed, truth, 64, 6, 200), names=NAMES)).table
        for axis, shifts in zip("yx", truth.T, strict=True):
            errors = table[f"shift_{axis}_nm"] - shifts
            ratios.extend(errors[1:] / table[f"shift_{axis}_ci95_nm"][1:])
    assert np.mean(np.abs(ratios) < 1) > 0.92


def test_a_still_scene_is_not_said_to_drift(dataset):
    rng = np.random.default_rng(0)
    scene = np.kron(rng.uniform(10, 40, (12, 12)), np.ones((4, 4)))
    rates = [drift(dataset(rng.poisson(scene, (5, 48, 48)))).values["rate"] for _ in range(60)]
    lows = np.array([rate.ci95[0] for rate in rates])
    assert lows.min() == 0 and np.mean(lows == 0) > 0.88
