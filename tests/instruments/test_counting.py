import numpy as np
import pytest
from scipy import stats

from nuscope.instruments.simulation.counting import counted


@pytest.mark.parametrize("mean", [0, 0.05, 3, 11.9, 12, 375])
def test_counts_follow_poisson(mean):
    counts = counted(np.random.default_rng(0), np.full(200_000, mean, np.float32))
    levels, numbers = np.unique(counts, return_counts=True)
    assert np.cumsum(numbers) / len(counts) == pytest.approx(
        stats.poisson.cdf(levels, mean), abs=0.005
    )


def test_rounding_changes_few_counts():
    means = np.linspace(0, 400, 200_000, dtype=np.float32)
    first, second = (counted(np.random.default_rng(0), means * by) for by in (1, 1 + 2e-7))
    assert np.count_nonzero(first != second) < 50
