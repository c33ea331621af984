import numpy as np
import pytest

from fixtures import media
from fixtures.datasets import calibrated
from nuscope.analyze import figures, segment
from nuscope.analyze.tomography.kernels import blocks
from nuscope.model.errors import Declined, InvalidArgument, MissingInput


def scene(noise, bright=0.5):
    rng = np.random.default_rng(0)
    labels = media.three_phases(rng, (12, 96, 96), 4, bright=bright)
    scribbles = np.where(rng.random(labels.shape) < 0.01, 10 * labels + 10, 0)
    return (
        calibrated(media.micrographs(rng, labels, (40, 120, 200), noise)),
        labels,
        calibrated(scribbles),
    )


def test_a_minor_middle_phase_gains_no_false_shell():
    grey, labels, _ = scene(10, bright=0.9)
    result = segment(grey)
    assert result.table["grey_level"] == pytest.approx([40, 120, 200], abs=4)
    assert np.mean(result.data.array == 1) == pytest.approx(np.mean(labels == 1), abs=0.008)
    assert np.mean(result.data.array == labels) > 0.97
    assert figures.png(result, 300)


def test_blocks_join_without_seams(monkeypatch):
    grey, *_ = scene(25)
    whole = segment(grey).data.array
    monkeypatch.setattr(blocks, "_SLAB_VOXELS", 1)
    monkeypatch.setattr(blocks, "_BLOCK_VOXELS", 1)
    assert np.mean(segment(grey).data.array != whole) < 1e-4


def test_labels_and_given_thresholds_are_taken_as_they_are():
    _, labels, _ = scene(0)
    assert np.array_equal(segment(calibrated(labels * 85)).data.array, labels)
    assert np.array_equal(
        segment(calibrated(labels[0]), thresholds=[1.5]).data.array, labels[0] > 1
    )


@pytest.mark.parametrize(("method", "params"), [("forest", {}), ("unet", {"steps": 60})])
def test_scribbles_teach_their_labels(method, params):
    if method == "unet":
        pytest.importorskip("torch", reason="PyTorch is not installed")
    grey, labels, scribbles = scene(20)
    result = segment(grey, method=method, scribbles=scribbles, **params)
    assert np.mean(result.data.array == 10 * labels + 10) > 0.92


def test_the_forest_tells_textures_of_one_grey_level_apart():
    rng = np.random.default_rng(1)
    labels = media.cut(media.gaussian_field(rng, (128, 128), 14), 0.5) + 1
    image = calibrated(rng.normal(100, np.where(labels == 1, 4, 16)))
    scribbles = calibrated(labels * (np.indices(labels.shape)[0] % 16 == 8))
    assert np.mean(segment(image, scribbles=scribbles).data.array == labels) > 0.93


def test_what_cannot_be_segmented_is_named():
    noise = calibrated(np.random.default_rng(0).normal(100, 9, (8, 64, 64)))
    with pytest.raises(Declined, match="distinct phases"):
        segment(noise)
    with pytest.raises(MissingInput, match="scribbles"):
        segment(noise, method="forest")
    with pytest.raises(InvalidArgument, match="two or more phases"):
        segment(noise, scribbles=calibrated(np.ones(noise.shape, np.uint8)))
