import numpy as np
import pytest

import nuscope
from nuscope.analyze.kernels.registration import measure_shift
from nuscope.instruments.procedures._tracking import shift_px
from nuscope.model.errors import Declined


def watch(driver, truth):
    """The simulator's truth at each full frame."""
    seen, render = [], driver.render
    driver.render = lambda shot: (
        (shot.pixels is None and seen.append(truth(driver))) or render(shot)
    )
    return seen


def field_centre(driver):
    return driver.view().centre() - driver.view().offset


@pytest.mark.parametrize(("seed", "focus_nm"), list(enumerate([-540, -310, -20, 0, 150, 480])))
def test_autofocus_comes_within_3_nm_in_10_frames(guarded, seed, focus_nm):
    stem = guarded("sim-stem", seed=seed, focus_nm=focus_nm)
    answer = stem.run("autofocus")
    assert (answer["outcome"], answer["exposures"]) == ("done", 10)
    assert stem.control.driver.values["defocus"] == pytest.approx(focus_nm, abs=3)


@pytest.mark.parametrize(
    ("name", "options", "settings"),
    [
        ("sim-stem", {"specimen": "empty"}, {"defocus": "70 nm"}),
        ("sim-stem", {"focus_nm": 1500}, {"defocus": "70 nm"}),
        ("sim-stem", {}, {"defocus": "70 nm", "dwell": "0.02 us"}),
        ("sim-light", {"specimen": "empty"}, {"stage_z": "7 um"}),
        ("sim-light", {"focus_um": 60}, {"stage_z": "7 um"}),
    ],
)
def test_autofocus_declines_and_puts_the_focus_back(guarded, to, name, options, settings):
    guard = guarded(name, **options)
    to(guard, **settings)
    before = dict(guard.control.driver.values)
    answer = guard.run("autofocus")
    assert (answer["outcome"], answer["reason"]) == ("failed", "declined")
    assert guard.control.driver.values == before


@pytest.mark.parametrize("name", ["autofocus", "hardware_autofocus"])
def test_the_light_microscope_focuses(guarded, name):
    light = guarded("sim-light", focus_um=-11)
    assert light.run(name)["values"]["focus"]["value"] == pytest.approx(-11, abs=0.2)


def test_auto_exposure_recovers_from_saturation_and_declines_on_nothing(guarded, light, to):
    to(light, exposure="900 ms")
    assert light.run("auto_exposure")["outcome"] == "done"
    bright = np.percentile(nuscope.load(light.run("image")["file"]).array, 99.9)
    assert bright == pytest.approx(0.7 * 4095, rel=0.08)
    empty = guarded("sim-light", specimen="empty")
    assert empty.run("auto_exposure")["reason"] == "declined"
    assert empty.control.driver.values["exposure"] == 20


def test_stacks_time_points_positions_and_channels_combine(guarded):
    light = guarded("sim-light", focus_um=2, drift_um_per_s=0)
    places = [{"x": "0 um", "y": "0 um"}, {"x": "1 mm", "y": "0 um"}]  # the slide falls by 2 µm
    stack = {"over": "z", "start": "-2 um", "stop": "4 um", "step": "2 um"}
    answer = light.run(
        "series", stack | {"frames": 2, "channels": ["dapi", "TRITC"], "positions": places}
    )
    signals = {signal.name: signal for signal in nuscope.load_all(answer["file"])}
    assert len(signals) == 8
    last = signals["TRITC position 2 time 2"]
    assert (last.kind, last.shape, last.metadata.stage_x_mm) == ("volume", (4, 512, 512), 1)
    assert last.axes[0].positions().tolist() == [-2000, 0, 2000, 4000]
    assert last.vendor["instrument"]["state"]["channel"]["value"] == "TRITC"
    assert np.argmax(last.array.std(axis=(1, 2))) == 1
    assert answer["sharpest"]["DAPI position 1 time 1"]["value"] == 2
    assert answer["sharpest"]["TRITC position 2 time 2"]["value"] == 0
    values = light.control.driver.values
    assert (values["stage_x"], values["stage_z"], values["channel"]) == (0, 0, "DAPI")


def test_a_stack_deeper_than_one_step_returns_in_legal_steps(light):
    answer = light.run("series", {"over": "z", "start": "0 um", "stop": "120 um", "step": "40 um"})
    assert (answer["outcome"], light.control.driver.values["stage_z"]) == ("done", 0)
    assert any("end of its stack" in warning for warning in answer["warnings"])


def test_bleaching_is_reported(guarded):
    light = guarded("sim-light")
    light.control.driver.slide.stain_left["DAPI"] *= 0.01  # faint, so that long exposures fit
    answer = light.run("series", {"frames": 8, "interval": "5 s", "settings": {"exposure": "2 s"}})
    assert answer["bleached_fraction"]["DAPI"] == pytest.approx(1 - np.exp(-14 / 60), abs=0.03)
    times = nuscope.load(answer["file"]).axes[0]
    assert (times.name, times.unit, times.scale) == ("frame", "s", pytest.approx(5))


@pytest.mark.parametrize(("locked", "least", "most"), [(True, 0, 1), (False, 15, 30)])
def test_drift_lock_holds_within_a_pixel_where_the_control_runs_off(guarded, locked, least, most):
    stem = guarded("sim-stem", seed=3, drift_nm_per_s=0.5)
    centres = watch(stem.control.driver, field_centre)
    answer = stem.run("series", {"frames": 6, "interval": "4 s", "drift_lock": locked})
    wandered_px = np.hypot(*(np.array(centres) - centres[0]).T).max() / (125 / 256)
    assert least <= wandered_px <= most
    assert answer.get("worst_shift_px", wandered_px) == pytest.approx(wandered_px, abs=0.15)


def test_drift_lock_works_by_the_stage_too(guarded):
    light = guarded("sim-light", drift_um_per_s=0.5)
    answer = light.run("drift_lock", {"frames": 3, "interval": "10 s"})
    frames = nuscope.load(answer["file"]).array
    assert np.hypot(*measure_shift(frames[0], frames[-1]).shift) < 1


def test_drift_lock_declines_an_empty_or_periodic_field(guarded):
    stem = guarded("sim-stem", specimen="empty")
    assert stem.run("drift_lock")["reason"] == "declined"
    assert stem.control.driver.values["image_shift_y"] == 0
    y, x = np.indices((128, 128))
    with pytest.raises(Declined, match="repeats"):
        shift_px(np.sin(x) * np.sin(y), np.sin(x + 1) * np.sin(y))


@pytest.mark.parametrize("helped", [True, False])
def test_a_tilt_series_stays_centred_and_sharp_only_with_help(guarded, helped):
    stem = guarded("sim-stem", seed=5)
    seen = watch(stem.control.driver, lambda d: (*field_centre(d), d.focus_error_nm()))
    tilts = {"start": "-50 deg", "stop": "50 deg", "step": "25 deg"}
    answer = stem.run("tilt_series", tilts | {"refocus": helped, "recentre": helped})
    y, x, focus = np.abs(seen).max(axis=0)
    assert (max(y, x) < 15, focus < 15) == (helped, helped)
    series = nuscope.load(answer["file"])
    assert (series.kind, series.axes[0].positions().tolist()) == (
        "tilt_series",
        [-50, -25, 0, 25, 50],
    )
    assert stem.control.driver.values["stage_tilt"] == 0


def test_a_rotation_series_turns_the_field(guarded):
    stem = guarded("sim-stem", drift_nm_per_s=0)
    frames = nuscope.load(stem.run("rotation_series")["file"]).array
    assert np.corrcoef(np.rot90(frames[0], -1).ravel(), frames[1].ravel())[0, 1] > 0.9
    assert stem.control.driver.values["scan_rotation"] == 0


@pytest.mark.parametrize(("angle", "defocus_nm"), [("20 mrad", 38.23), ("25 mrad", 30.58)])
def test_the_ptychography_calculator(stem, angle, defocus_nm):
    given = {"convergence": angle, "reciprocal_sampling": "0.0218 1/A"}
    values = stem.run("ptycho_setup", given | {"dwell": "44 us", "probe_current": "35 pA"})[
        "values"
    ]
    assert values["defocus"]["value"] == pytest.approx(defocus_nm, abs=0.005)
    assert values["step"]["value"] == pytest.approx(0.2294, abs=5e-5)
    assert values["dose"]["value"] == pytest.approx(1986 * (2.2 / 2.294) ** 2, rel=1e-3)


def test_the_other_detectors_are_calibrated(stem):
    spectrum = nuscope.load(stem.run("spectrum")["file"])
    energies, counts = spectrum.axes[0].positions(), spectrum.array
    assert (spectrum.kind, energies[counts.argmax()]) == ("spectrum", 0)
    assert np.log(counts.sum() / counts[energies < 2].sum()) == pytest.approx(50 / 150, abs=0.02)

    pattern = nuscope.load(stem.run("diffraction")["file"])
    k, line = pattern.axes[1].positions(), pattern.array[128]
    assert (pattern.kind, 1 / k[k > 2][line[k > 2].argmax()]) == (
        "diffraction",
        pytest.approx(0.2355, abs=0.003),
    )

    scan = nuscope.load(stem.run("scan_4d", {"pixels": 4})["file"])
    mean = scan.array.mean(axis=(0, 1))
    radius_per_nm = np.sqrt((mean > mean.max() / 3).sum() / np.pi) * scan.axes[-1].scale
    assert (scan.kind, radius_per_nm * 1.9687) == ("4d", pytest.approx(25, rel=0.02))
