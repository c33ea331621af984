import numpy as np
import pytest

import nuscope
from nuscope.model.arrays import LazyArray
from nuscope.model.errors import InvalidArgument, MissingInput


@pytest.fixture
def bare(tmp_path):
    def load(*shape):
        np.save(tmp_path / "a.npy", np.ones(shape))
        return nuscope.load(tmp_path / "a.npy")

    return load


@pytest.mark.parametrize(
    ("shape", "params", "kind", "scales"),
    [
        ((4, 5), {"pixel_size_nm": 2, "pixel_size_y_nm": 3}, "image", [3, 2]),
        ((4, 5), {"reciprocal_pixel_per_nm": 0.1}, "diffraction", [0.1, 0.1]),
        ((3, 4, 5), {"pixel_size_nm": 2}, "stack", [None, 2, 2]),
        ((3, 4, 5), {"pixel_size_nm": 2, "kind": "volume"}, "volume", [None, 2, 2]),
        ((3, 4, 5), {"pixel_size_nm": 2, "slice_thickness_nm": 9}, "volume", [9, 2, 2]),
        ((3, 4, 5), {"tilt_angles_deg": [-5, 0, 5]}, "tilt_series", [5, None, None]),
        ((3, 4, 5), {"pixel_size_nm": 2, "energy_step_ev": 5}, "spectrum_image", [2, 2, 5]),
        ((4, 5), {"pixel_size_nm": 2, "energy_step_ev": 5}, "spectrum_line", [2, 5]),
        ((2, 3, 4, 5), {"pixel_size_nm": 2, "reciprocal_pixel_per_nm": 3}, "4d", [2, 2, 3, 3]),
    ],
)
def test_the_scales_say_what_the_axes_are(bare, shape, params, kind, scales):
    made = nuscope.analyze.calibrate(bare(*shape), reason="log book", **params).data
    assert made.kind == kind and [axis.unit and axis.scale for axis in made.axes] == scales


def test_the_reason_stays_in_the_history(bare, tmp_path):
    made = nuscope.analyze.calibrate(bare(9), reason="Cu Kα", energy_step_ev=5, energy_offset_ev=-9)
    again = nuscope.load(nuscope.save(made.data, tmp_path / "a.h5"))
    assert again.axes[0].positions()[2] == 1
    assert again.provenance.steps[-1].params["reason"] == "Cu Kα"


def test_replacing_a_scale_is_said_and_reads_nothing(dataset):
    image = dataset(LazyArray(np.ones((4, 5))), 3)
    result = nuscope.analyze.calibrate(image, 2, "grating")
    assert result.data.data is image.data and "step of 3 nm" in result.warnings[0]


def test_heights(bare):
    made = nuscope.analyze.calibrate(bare(4, 5), 2, "log book", height_scale_nm=0.1).data
    assert made.unit == "nm" and made.array.max() == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("params", "error"),
    [
        ({"pixel_size_nm": 2}, MissingInput),
        ({"pixel_size_nm": 2, "reason": " "}, MissingInput),
        ({"reason": "why"}, MissingInput),
        ({"energy_offset_ev": 2, "reason": "why"}, MissingInput),
        ({"pixel_size_nm": 0, "reason": "why"}, InvalidArgument),
        ({"slice_thickness_nm": 2, "reason": "why"}, InvalidArgument),
        ({"kind": "volume", "reason": "why"}, InvalidArgument),
    ],
)
def test_what_cannot_be_meant_is_refused(bare, params, error):
    with pytest.raises(error):
        nuscope.analyze.calibrate(bare(4, 5), **params)
