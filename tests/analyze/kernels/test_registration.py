import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fixtures.drifting import blob_series
from nuscope.analyze.kernels.registration import measure_shift, shifted

OFFSETS = st.floats(-20, 20)


@given(OFFSETS, OFFSETS)
def test_a_shift_is_measured_and_undone(y, x):
    first, second = blob_series(1, [(0, 0), (y, x)], 128, 3, peak_counts=5000)
    assert np.abs(measure_shift(first, second).shift - (y, x)).max() < 0.02
    middle = np.s_[25:-25, 25:-25]
    assert np.abs(shifted(second, (-y, -x)) - first)[middle].mean() < 70


def test_unrelated_images_match_weakly():
    noise = np.random.default_rng(0).normal(size=(2, 128, 128))
    assert measure_shift(*noise).strength < 6
    assert measure_shift(np.ones((32, 32)), np.ones((32, 32))).strength == 0
