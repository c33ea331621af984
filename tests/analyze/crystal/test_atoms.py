import numpy as np
import pytest

from fixtures import crystals
from nuscope import analyze
from nuscope.analyze import figures
from nuscope.model.errors import Declined


def measure(dataset, scene, values, **params):
    result = analyze.atoms(dataset(values, 0.02), **params)
    found = np.column_stack([result.table["y_nm"], result.table["x_nm"]]) / 0.02
    return result, *crystals.match_columns(scene, found, 8)


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (37.5, 1e4), (-2, 100)])
def test_positions_reach_the_bound_whatever_the_detector(dataset, gain, offset):
    scene = crystals.columns(0, crystals.cell_vectors(16, 16, 90, 20), shape=(320, 320), jitter=0.5)
    result, rows, offsets, false = measure(
        dataset, scene, scene.image * float(gain) + offset, dark=gain < 0
    )
    assert false == 0
    assert offsets.std() < 1.1 * crystals.position_bound(2.5, 200, 0.5)
    assert 0.91 < np.mean(np.abs(offsets[:, 1]) * 0.02 < result.table["x_ci95_nm"][rows]) < 0.99
    assert result.table["strength"][rows].mean() == pytest.approx(200 * abs(gain), rel=0.03)
    assert result.values["sigma"].value == pytest.approx(0.05, rel=0.02)


@pytest.mark.parametrize("sites", [((0, 0, 1), (0.22, 0, 1)), ((0, 0, 1), (0.5, 0.5, 0.1))])
def test_dumbbells_and_faint_columns_are_found(dataset, sites):
    scene = crystals.columns(0, crystals.cell_vectors(30, 30, 90, 20), sites, (200, 200), 2.2, 2000)
    result, _, offsets, false = measure(dataset, scene, scene.image)
    assert false == 0
    assert np.abs(offsets).max() < 1
    assert figures.png(result, 300)


@pytest.mark.parametrize("seed", range(5))
def test_noise_is_declined(dataset, seed):
    with pytest.raises(Declined, match="No atom columns"):
        analyze.atoms(dataset(crystals.noise(seed)))
