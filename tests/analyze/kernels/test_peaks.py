import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nuscope.analyze.kernels.fourier import power_spectrum
from nuscope.analyze.kernels.peaks import local_maxima, refine_maxima


@given(st.integers(2, 20), st.integers(2, 20))
def test_the_power_spectrum_is_numpys(rows, columns):
    image = np.random.default_rng(0).normal(size=(rows, columns))
    expected = np.abs(np.fft.fftshift(np.fft.fft2(image - image.mean(), norm="forward"))) ** 2
    assert power_spectrum(image, 0) == pytest.approx(expected, abs=1e-6)


@given(st.floats(5, 15), st.floats(5, 15))
def test_a_gaussian_is_found_between_pixels(y, x):
    rows, columns = np.ogrid[:21, :21]
    logs = -((rows - y) ** 2 + (columns - x) ** 2) / 8
    assert refine_maxima(logs, local_maxima(logs, -1)) == pytest.approx(np.array([[y, x]]))


def test_a_flat_top_counts_once_and_the_highest_comes_first():
    values = np.zeros((9, 9))
    values[1:3, 1:3], values[6, 7] = 1, 2
    assert local_maxima(values, 0).tolist() == [[6, 7], [1, 1]]
