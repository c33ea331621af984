from pathlib import Path

import numpy as np
import pytest
import tifffile

import nuscope
from fixtures import media
from fixtures.datasets import calibrated
from nuscope import analyze
from nuscope.analyze import figures
from nuscope.model.errors import Declined, InvalidArgument, MissingInput


def shifts_of(result):
    return np.c_[result.table["shift_y_nm"], result.table["shift_x_nm"]]


def rms(values):
    return np.sqrt(np.mean(values**2))


@pytest.fixture(scope="module")
def clean():
    """Its pores grow more common with depth and toward the bottom, which no correction may undo."""
    rng = np.random.default_rng(0)
    z, y, _ = np.indices((8, 192, 192))
    labels = media.cut(media.gaussian_field(rng, z.shape, 4) - z / 10 - y / 300, 0.2, 0.3)
    return media.micrographs(rng, labels, (40, 120, 200), 5)


def test_pairs_are_matched_through_curtains_and_past_a_blank_slice():
    rng = np.random.default_rng(1)
    stack, shifts = media.serial_slices(rng, 12, 160)
    stack += rng.normal(0, 15, 160)
    stack[5] = 0
    result = analyze.align_slices(calibrated(stack))
    assert np.diff(np.delete(shifts_of(result) - shifts, 5, 0), axis=0).std() < 0.05
    assert np.flatnonzero(~result.table["matched"]).tolist() == [5]
    assert "slanted" in result.warnings[0]
    assert figures.png(result, 300)


def test_a_reference_region_leaves_slanted_structure_slanted():
    stack, shifts = media.serial_slices(
        np.random.default_rng(2), 200, 80, 3, cap_rows=48, slant=0.4
    )
    result = analyze.align_slices(calibrated(stack), reference_y_px=(4, 36))
    assert np.abs(shifts_of(result) - shifts).max() < 0.25
    with pytest.raises(InvalidArgument, match="reference region"):
        analyze.align_slices(calibrated(stack), reference_y_px=(70, 99))


def test_unrelated_slices_are_declined():
    with pytest.raises(Declined, match="nothing in common"):
        analyze.align_slices(calibrated(np.random.default_rng(0).random((8, 64, 64))))


def test_slices_that_share_only_shading_are_declined():
    y, x = np.mgrid[:256, :256]
    for shading in (50 + 0.2 * x + 0.1 * y, 100 - ((x - 128) ** 2 + (y - 100) ** 2) / 800):
        slices = np.random.default_rng(0).poisson(shading, (10, 256, 256))
        with pytest.raises(Declined, match="only smooth shading"):
            analyze.align_slices(calibrated(slices))


def test_curtains_go_and_the_specimen_stays(clean):
    stripes = np.random.default_rng(3).normal(0, 15, 192)
    assert rms(analyze.destripe(calibrated(clean + stripes)).data.array - clean) < 3.5
    assert rms(analyze.destripe(calibrated(clean)).data.array - clean) < 0.5


def test_shading_goes_and_a_gradient_of_composition_stays(clean):
    shaded = clean * np.linspace(1.3, 0.7, 192)[:, None] + np.linspace(-10, 10, 192)
    assert rms(analyze.correct_shading(calibrated(shaded)).data.array - clean) < 1


def test_flicker_goes_and_a_change_with_depth_stays(clean):
    gains = np.reshape([1, 0.8, 1, 1.2, 1, 1, 0.9, 1.1], (8, 1, 1))
    flickering = clean * gains + np.reshape([0, 20, 0, -9, 0, 0, -15, 30], (8, 1, 1))
    assert rms(analyze.correct_brightness(calibrated(flickering)).data.array - clean) < 1


def test_the_tilt_is_corrected_once(clean):
    result = analyze.correct_tilt(calibrated(clean, 10))
    assert [axis.scale for axis in result.data.axes] == pytest.approx([10, 12.690, 10], abs=1e-3)
    with pytest.raises(Declined, match="already"):
        analyze.correct_tilt(result)


def test_resampling_keeps_positions_and_never_mixes_labels(dataset):
    ramp = np.tensordot([30.0, 20, 10], np.indices((6, 12, 24)), 1)
    made = analyze.resample(calibrated(ramp, (30, 20, 10))).data
    places = sum(np.meshgrid(*(axis.positions() for axis in made.axes), indexing="ij"))
    assert made.shape == (18, 24, 24)
    assert made.array[1:-1, 1:-1] == pytest.approx(places[1:-1, 1:-1], abs=1e-3)
    labels = calibrated(np.uint8(ramp > 300) * np.uint8(9), (30, 20, 10))
    assert set(np.unique(analyze.resample(labels, 14).data.array)) == {0, 9}
    with pytest.raises(MissingInput, match="slice thickness"):
        analyze.resample(dataset(ramp, unit=(None, "nm", "nm")))


def test_the_example_recipe_measures_a_folder_of_slices(cli, tmp_path):
    rng = np.random.default_rng(4)
    labels = media.three_phases(rng, (24, 128, 128), 3.5, dark=0.5)
    stack = media.drifted(
        media.micrographs(rng, labels, (50, 120, 190), 6), rng.normal(0, 1, (24, 2)), 8
    )
    stack = stack * np.linspace(1.15, 0.85, 112)[:, None] + rng.normal(0, 6, (24, 1, 112))
    (tmp_path / "slices").mkdir()
    for z, plane in enumerate(stack.clip(0, 255).astype(np.uint8)):
        tifffile.imwrite(tmp_path / f"slices/s{z:03}.tif", plane)
    recipe = Path(__file__).parents[3] / "recipes/fib-sem.yaml"
    code, answer = cli("run", recipe, "--input", tmp_path / "slices", "--out", tmp_path / "out")
    assert code == 0, answer
    fractions, transport = map(nuscope.load, sorted((tmp_path / "out").glob("0*.h5"))[-2:])
    inner = labels[:, 10:-10, 10:-10]
    assert fractions.table["fraction"] == pytest.approx(
        np.bincount(inner.ravel()) / inner.size, abs=0.015
    )
    true = analyze.tortuosity(calibrated(inner)).values["tortuosity"].value
    assert transport.values["tortuosity"].value == pytest.approx(true, rel=0.05)


def test_a_constant_volume_has_no_shading(dataset):
    result = analyze.correct_shading(dataset(np.full((6, 48, 48), 7, "u2")))
    assert result.data.array == pytest.approx(7)
