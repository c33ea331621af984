import numpy as np
import pytest
from scipy import ndimage

from fixtures.eels import as_dataset
from nuscope.analyze import eels_edges


@pytest.mark.parametrize(("height", "elements"), [(0, []), (200, ["O"])])
@pytest.mark.parametrize("sigma_channels", [3, 6])
def test_smoothed_noise_is_not_taken_for_edges(sigma_channels, height, elements):
    energies = np.arange(300, 900, 0.5)
    edge = height * (energies / 532) ** -3.5 / (1 + np.exp((532 - energies) / 1.2))
    counts = np.random.default_rng(0).poisson(1e4 * (energies / 300) ** -3 + edge)
    smooth = ndimage.gaussian_filter(counts.astype(float), sigma_channels, mode="nearest")
    assert list(eels_edges(as_dataset(smooth, energies)).table["element"]) == elements
