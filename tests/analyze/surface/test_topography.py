import numpy as np
import pytest
import tifffile
from scipy import ndimage

import nuscope
from fixtures.relief import hills, quadrants, roughness
from nuscope.analyze import figures, topography
from nuscope.model.errors import Declined, MissingInput

RESPONSE = np.tan(np.radians(35))


def error(result, heights):
    return np.std(result.data.array - heights) / heights.std()


@pytest.mark.parametrize(
    "azimuths", [(0, 90, 180, 270), (45, -45, -135, 135), (0, 180, -90, 90), (-90, 0, 180, 90)]
)
def test_the_quadrants_places_are_found(dataset, azimuths):
    surface = hills(1, (96, 128), (3.0, 2.0))
    result = topography(dataset(quadrants(surface, 1, azimuths), (1, 3, 2)), response=RESPONSE)
    assert error(result, surface[0]) < 0.02 and result.data.unit == "nm"
    assert result.values["first_azimuth"].value == pytest.approx(azimuths[0], abs=1)


def test_stated_azimuths_and_separate_images(dataset):
    surface, azimuths = hills(2), (200, 20, 110, 290)
    first, *others = map(dataset, quadrants(surface, 2, azimuths))
    result = topography(first, others, azimuths, RESPONSE)
    assert error(result, surface[0]) < 0.02 and not result.warnings
    assert figures.png(result, 300).startswith(b"\x89PNG")
    with pytest.raises(MissingInput, match="other three"):
        topography(first)


def test_heights_are_relative_until_calibrated(dataset):
    surface = hills(3)
    stack = dataset(quadrants(surface, 3))
    relative = topography(stack)
    assert relative.values["sq"].unit == "a.u." and "relative" in relative.warnings[0]
    calibrated = topography(stack, known_relief_nm=np.ptp(surface[0]))
    assert calibrated.values["response"].value == pytest.approx(RESPONSE, rel=0.02)


def test_unequal_gains_shadows_and_gaps(dataset):
    surface = hills(4, steepness=1.3)
    images = quadrants(surface, 4, gains=(1.1, 0.95, 0.9, 1)).astype(float)
    images[:, 40:46, 60:66] = np.nan
    result = topography(dataset(images), response=RESPONSE)
    trust = result.extras["confidence"].array
    assert roughness(result.data.array - surface[0])["sq"] < 0.03 * surface[0].std()
    assert trust[42, 62] == 0 and np.median(trust) > 0.9


def test_a_response_that_follows_the_sine_of_the_tilt(dataset):
    heights, by_y, by_x = hills(2, steepness=0.8)
    sines = np.array([by_x, by_y, -by_x, -by_y]) / np.sqrt(1 + by_x**2 + by_y**2)
    images = np.random.default_rng(0).poisson(20000 * (1 - 0.6 * sines))
    assert error(topography(dataset(images), response=0.6), heights) < 0.03


@pytest.mark.parametrize("case", ["noise", "constant", "unrelated", "alike", "three"])
def test_declines_what_is_no_relief(dataset, case):
    images = {
        "noise": np.random.default_rng(0).poisson(100, (4, 64, 64)),
        "constant": np.full((4, 64, 64), 9),
        "unrelated": np.array([quadrants(hills(seed), seed)[seed] for seed in range(4)]),
        "alike": quadrants(hills(1), 1, (0, 0, 0, 0)),
        "three": quadrants(hills(1), 1)[:3],
    }[case]
    with pytest.raises(Declined):
        topography(dataset(images))


def test_quadrants_saved_as_an_imagej_files_four_channels(tmp_path):
    surface, azimuths = hills(2), (200, 20, 110, 290)
    path, images = tmp_path / "channels.tif", quadrants(surface, 2, azimuths).astype("f4")
    tifffile.imwrite(path, images, imagej=True, resolution=(1, 1), metadata={"unit": "nm"})
    result = topography(nuscope.load(path), azimuths_deg=azimuths, response=RESPONSE)
    assert error(result, surface[0]) < 0.02


def test_four_unrelated_smooth_images_are_no_relief(dataset):
    for seed in range(30):
        noise = np.random.default_rng(seed).normal(size=(4, 96, 96))
        with pytest.raises(Declined, match="one relief"):
            topography(dataset(1 + ndimage.gaussian_filter(noise, (0, 4, 4))))


@pytest.mark.parametrize("azimuths", [(45, 135, 225, 315), (0, 270, 180, 90)])
def test_azimuths_that_the_images_contradict_are_declined(dataset, azimuths):
    with pytest.raises(Declined, match="do not fit azimuths_deg"):
        topography(dataset(quadrants(hills(3), 3)), azimuths_deg=azimuths)
