import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fixtures.datasets import calibrated
from nuscope.analyze import figures, plan_liftout
from nuscope.model.errors import Declined, MissingInput

PIXEL_NM = 250
Y, X = np.indices((160, 160)) * PIXEL_NM


def turned(y, x, angle_deg):
    """Each pixel's distance along (real) and across (imaginary) a direction from a point."""
    return (X - x + 1j * (Y - y)) * np.exp(-1j * np.radians(angle_deg))


def site(angle_deg):
    at = turned(20_000, 19_000, angle_deg)
    return np.uint8(np.hypot(at.real / 3000, at.imag / 700) < 1)


def milled(table):
    names = ("center_y_nm", "center_x_nm", "angle_deg", "length_nm", "width_nm")
    cut = np.zeros(Y.shape, bool)
    for y, x, angle, length, width in zip(*(table[name] for name in names), strict=True):
        at = turned(y, x, angle)
        cut |= (np.abs(at.real) <= length / 2) & (np.abs(at.imag) <= width / 2)
    return cut


def test_a_free_target_gets_a_lamella_along_it():
    result = plan_liftout(calibrated(site(-35), PIXEL_NM))
    found = [result.values[name].value for name in ("center_y", "center_x", "orientation")]
    assert found == pytest.approx([20_000, 19_000, -35], abs=1.5)
    assert result.values["target_share"].value == 1
    assert result.table["time_s"][0] == pytest.approx(12 * 5.2 * 4.7 / (0.27 * 9.3))
    assert figures.png(result, 300)


def test_a_stray_pixel_in_the_target_blocks_nothing():
    labels = site(0)
    labels[80, 76] = 2
    assert "1 stray" in plan_liftout(calibrated(labels, PIXEL_NM)).warnings[0]


@settings(max_examples=15)
@given(st.floats(-90, 90), st.floats(0, 360), st.floats(8500, 11_000))
def test_kept_regions_are_never_milled(angle, bearing, distance):
    labels = site(angle)
    labels[np.abs(turned(20_000, 19_000, bearing) - distance) < 1500] = 2
    result = plan_liftout(calibrated(labels, PIXEL_NM))
    assert not milled(result.table)[labels == 2].any()
    assert result.values["target_share"].value > 0


def test_no_plan_is_made_without_room_or_scale(dataset):
    ringed = site(0) + 2 * (np.abs(np.abs(turned(20_000, 19_000, 0)) - 5000) < 300)
    for labels in (ringed, site(0)[60:100, 60:100]):
        with pytest.raises(Declined, match="No plan fits"):
            plan_liftout(calibrated(labels, PIXEL_NM))
    with pytest.raises(MissingInput, match="pixel size"):
        plan_liftout(dataset(site(0), unit=None))
