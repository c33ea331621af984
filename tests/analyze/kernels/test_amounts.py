import numpy as np
import pytest

from nuscope.analyze.kernels.amounts import Amounts


def test_noise_gives_the_normal_interval():
    amounts = Amounts.normal(np.array([10.0, 20, -1]), np.diag([1.0, 4, 1]))
    columns = amounts.columns("n")
    assert columns["n_low"] == pytest.approx([8.04, 16.08, 0], abs=0.15)
    assert columns["n_high"] == pytest.approx([11.96, 23.92, 1.96], abs=0.15)
    assert list(amounts.clear()) == [True, True, False]


def test_a_models_error_is_a_factor_and_the_inverse_ratio_has_the_inverse_interval():
    amounts = Amounts.normal(np.array([3.0, 1]), 1e-8 * np.eye(2)).doubted(np.array([0.3, 0.4]))
    ratio, (low, high) = amounts.ratio(0, 1)
    assert (ratio, low, high) == pytest.approx(3 * np.exp([0, -0.98, 0.98]), rel=0.04)
    assert amounts.ratio(1, 0)[1] == pytest.approx((1 / high, 1 / low), rel=1e-3)
    percents = amounts.percents().columns("p")
    assert percents["p_high"][0] == pytest.approx(100 * high / (1 + high), rel=1e-3)
