import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nuscope.analyze.kernels.parabola import summit


@given(st.floats(-1, 1), st.floats(0.01, 100))
def test_finds_the_top_of_a_parabola(top, bend):
    assert summit(*(5 - bend * (np.arange(-1, 2) - top) ** 2)) == pytest.approx(top, abs=1e-9)


def test_a_slope_or_a_valley_has_no_top_and_a_far_one_is_held_in_reach():
    assert summit([1, 2, 0], [2, 1, 10], [3, 3, 19], reach=0.5).tolist() == [0, 0, 0.5]
