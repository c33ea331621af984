import numpy as np
import pytest

from nuscope.analyze.kernels.amounts import Amounts


def test_a_ratios_interval_covers_and_is_the_inverse_of_its_inverses():
    truth, covariance = np.array([3.0, 1.0]), np.array([[0.09, 0.02], [0.02, 0.04]])
    drawn = np.random.default_rng(0).multivariate_normal(truth, covariance, 2000)
    ends = np.array([Amounts(v, covariance).ratio(0, 1)[1] for v in drawn if v[1] > 0.4])
    assert np.mean(ends[:, 0] > 3) == pytest.approx(0.025, abs=0.01)
    assert np.mean(ends[:, 1] < 3) == pytest.approx(0.025, abs=0.01)
    (_, forward), (_, back) = (Amounts(truth, covariance).ratio(*p) for p in ((0, 1), (1, 0)))
    assert np.multiply(forward, back[::-1]) == pytest.approx(1)
