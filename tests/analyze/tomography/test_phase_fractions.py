import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fixtures import media
from fixtures.datasets import calibrated
from fixtures.samples import write_imagej
from nuscope.analyze import phase_fractions
from nuscope.analyze.tomography.kernels import census
from nuscope.model.errors import Declined

SHAPE = (40, 40, 40)


@pytest.mark.parametrize(
    "field",
    [
        lambda rng: media.gaussian_field(rng, (96, 96), 2),
        lambda rng: media.layered(rng, SHAPE, 1.5, 1.5, 0.5),
        lambda rng: media.two_scale(rng, SHAPE, 1, 5, 0.3),
    ],
)
def test_intervals_cover_and_are_not_too_wide(field):
    rng = np.random.default_rng(0)
    tables = [phase_fractions(calibrated(media.cut(field(rng), 0.3))).table for _ in range(25)]
    found, low, high = np.array(
        [[t[n][0] for t in tables] for n in ("fraction", "ci95_low", "ci95_high")]
    )
    assert np.mean((low < 0.3) & (high > 0.3)) >= 0.84
    assert np.median(high - low) < 8 * found.std()


def test_a_rare_phase_in_oblique_layers_is_covered():
    rng = np.random.default_rng(1)
    fields = (media.layered(rng, SHAPE, 1.2, 2, 0.4, rng.normal(size=3)) for _ in range(30))
    values = [phase_fractions(calibrated(media.cut(f, 0.05, 0.5))).values for f in fields]
    assert sum(low < 0.05 < high for low, high in (v["fraction_0"].ci95 for v in values)) >= 26


def test_surface_density_of_spheres_layers_and_oblong_voxels():
    rng = np.random.default_rng(1)
    oblong = media.cut(media.gaussian_field(rng, (64, 128, 128), (1.5, 3, 3)), 0.4)
    for labels, truth, step in (
        (*media.spheres(rng, (80, 80, 80), 4, 0.5), 1),
        (*media.spheres(rng, (600, 600), 5, 0.5), 1),
        ((np.indices(SHAPE)[1] + 4) // 8 % 2, 1 / 8 / 5, 5),
        (oblong, media.cut_surface(0.4, 3), (2, 1, 1)),
    ):
        found = phase_fractions(calibrated(labels, step)).table["surface_density_per_nm"][0]
        assert found == pytest.approx(truth, rel=0.03)


@given(st.tuples(st.integers(2, 11), st.integers(1, 9), st.integers(1, 70)), st.integers(0, 99))
def test_the_census_equals_a_naive_count(shape, seed):
    labels = np.random.default_rng(seed).integers(0, 2, shape)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(census, "_SLAB_VOXELS", 1)
        found = census.take_census(labels, [1])
    places = np.indices(shape).reshape(3, -1).T
    for direction, crossings in zip(found.directions, found.crossings[0], strict=True):
        ends = places + 2 * direction
        inside = ((ends >= 0) & (ends < shape)).all(axis=1)
        assert crossings[1] == np.sum(labels[*places[inside].T] != labels[*ends[inside].T])
    assert found.counts[0] == labels.sum()


def test_padding_is_named_and_can_be_ignored():
    labels = media.cut(media.gaussian_field(np.random.default_rng(2), SHAPE, 2), 0.3) + 1
    padded = calibrated(np.pad(labels, ((0, 0), (0, 0), (0, 6))))
    assert "ignore=0" in " ".join(phase_fractions(padded).warnings)
    found, plain = (
        phase_fractions(padded, ignore=0).table,
        phase_fractions(calibrated(labels)).table,
    )
    for name in ("phase", "fraction", "surface_density_per_nm"):
        assert found[name] == pytest.approx(plain[name])


def test_an_unknown_thickness_is_not_guessed(dataset):
    labels = media.cut(media.gaussian_field(np.random.default_rng(3), SHAPE, 2), 0.3)
    result = phase_fractions(dataset(labels, unit=(None, "nm", "nm")))
    assert np.isnan(result.table["surface_density_per_nm"]).all()
    assert "slice thickness" in result.warnings[0]


@pytest.mark.parametrize("mean", [4, 200])
def test_grey_levels_are_refused(mean):
    with pytest.raises(Declined, match="segment"):
        phase_fractions(calibrated(np.random.default_rng(0).poisson(mean, SHAPE)))


def test_the_tool_lists_phases_in_label_order(tool, tmp_path):
    labels = np.uint8([200, 7, 7, 90])[np.indices(SHAPE)[2] // 10]
    write_imagej(tmp_path / "labels.tif", labels, 5, 5)
    head = tool("tomo_phase_fractions", labels="labels.tif")["head"]
    assert [(row["phase"], row["fraction"]) for row in head] == [(7, 0.5), (90, 0.25), (200, 0.25)]
