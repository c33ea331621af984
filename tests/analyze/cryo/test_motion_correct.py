import numpy as np
import pytest
from scipy import fft, ndimage

import nuscope
from fixtures.cryo import as_dataset, movie, noise
from nuscope.model.errors import Declined, MissingInput


def shifts_px(result, pixel_nm):
    return np.c_[result.table["shift_y_nm"], result.table["shift_x_nm"]] / pixel_nm


def test_shifts_despite_hot_pixels_and_gain():
    frames, truth, _ = movie(1, 256, 0.3, 10, 20, frames=8)
    rng = np.random.default_rng(0)
    gain = rng.uniform(0.7, 1.3, (256, 256))
    raw = frames / gain
    raw[:, *rng.integers(256, size=(2, 20))] = 200
    result = nuscope.analyze.motion_correct(as_dataset(raw, 0.3), gain=as_dataset(gain, 0.3))
    assert shifts_px(result, 0.3) == pytest.approx(truth, abs=0.25)
    assert result.values["hot_pixels"].value == 20
    assert result.data.array.mean() == pytest.approx(frames.sum(axis=0).mean(), rel=0.01)
    spectra = map(ndimage.fourier_shift, fft.fft2(frames), -truth)
    ideal = fft.ifft2(sum(spectra)).real
    assert np.corrcoef(result.data.array.ravel(), ideal.ravel())[0, 1] > 0.98


def test_dose_weights_follow_the_critical_exposure():
    scene = noise(np.random.default_rng(0), (128, 128))
    still = as_dataset(np.array([scene] * 10), 0.1)
    summed = nuscope.analyze.motion_correct(still, 4, 300).data.array
    gain = np.abs(fft.rfft2(summed) / fft.rfft2(scene))
    weights = np.exp(-4 * np.arange(10) / (2 * 5.274))  # the critical exposure at 4 Å
    assert gain[0, 32] == pytest.approx(weights.sum() / np.sqrt(np.mean(weights**2)), rel=0.01)
    assert gain[0, 1] == pytest.approx(10, rel=0.01)
    with pytest.raises(MissingInput, match="voltage"):
        nuscope.analyze.motion_correct(still, 4)


def test_unrelated_frames_are_declined():
    with pytest.raises(Declined, match="too little signal"):
        nuscope.analyze.motion_correct(
            as_dataset(noise(np.random.default_rng(0), (8, 128, 128)), 1)
        )
