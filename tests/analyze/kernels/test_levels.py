import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.filters import threshold_otsu

from nuscope.analyze.kernels import levels

TYPES = st.sampled_from(["u1", "i2", "u4", "f4", "f8"])


@given(st.integers(1, 60), TYPES, st.floats(0, 1))
def test_quantiles_are_numpys(size, dtype, share):
    values = np.random.default_rng(size).uniform(0, 255, size).astype(dtype)
    found = levels.quantiles(levels.in_order(values), share)
    assert found == pytest.approx(np.quantile(values.astype(float), share))


def test_a_nan_or_nothing_has_no_median():
    assert np.isnan([levels.median(np.array(values)) for values in ([1, np.nan, 2], [])]).all()


@given(st.integers(0, 99), TYPES)
def test_otsus_level_is_scikit_images(seed, dtype):
    values = np.random.default_rng(seed).normal([[80], [150]], 15, (2, 4000)).astype(dtype)
    assert levels.otsu_level(values) == pytest.approx(threshold_otsu(values.astype(float)), abs=1.5)


@pytest.mark.parametrize("shape", [(200, 300), (9, 120, 130)])
def test_noise_is_measured_beside_edges_and_ramps(shape):
    y, x = np.indices(shape[-2:])
    scene = 50.0 * (np.hypot(y - 60, x - 60) < 40) + 0.5 * x
    noisy = scene + np.random.default_rng(0).normal(0, 3, shape)
    assert levels.pixel_noise(noisy) == pytest.approx(3, rel=0.07)
