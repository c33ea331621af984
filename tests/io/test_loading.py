import numpy as np
import pytest
import tifffile
from PIL import Image

import nuscope
from fixtures.samples import write_imagej
from nuscope.model.errors import Unreadable


def test_thermo_scale_and_data_bar(sem):
    image = nuscope.load(sem)
    assert image.shape == (256, 256) and image.metadata.databar_rows == 40
    assert (image.axes[1].scale, image.axes[1].unit) == (pytest.approx(2.5), "nm")


def test_imagej_volume(tmp_path):
    write_imagej(tmp_path / "a.TIF", np.zeros((5, 6, 7), np.uint8), 4, slice_nm=10)
    volume = nuscope.load(tmp_path / "a.TIF")
    assert volume.kind == "volume" and [axis.scale for axis in volume.axes] == [10, 4, 4]


def test_dpi_is_no_calibration(tmp_path):
    pixels = np.arange(48, dtype=np.uint8).reshape(6, 8)
    tifffile.imwrite(tmp_path / "a.tif", pixels, resolution=(72, 72), resolutionunit="inch")
    Image.fromarray(pixels).convert("RGB").save(tmp_path / "a.png", dpi=(72, 72))
    for name in ("a.tif", "a.png"):
        image = nuscope.load(tmp_path / name)
        assert image.axes[0].unit is None and (image.array == pixels).all()


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.dm3", "a.xyz"])
def test_rubbish_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(b"not an image" * 9)
    with pytest.raises(Unreadable, match=name):
        nuscope.load(tmp_path / name)


def test_dm_axes_with_different_units(corpus):
    image = nuscope.load(corpus / "readers/openNCEM/dmTest_float32_nonSquare_diffPixelSize.dm4")
    assert [axis.scale for axis in image.axes] == pytest.approx([0.2, 1.0])


def test_a_colour_preview_is_not_the_main_image(tmp_path):
    pixels = np.arange(48, dtype=np.uint16).reshape(6, 8)
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(np.zeros((6, 8, 3), np.uint8), photometric="rgb", metadata=None)
        tiff.write(pixels, metadata=None)
    assert np.array_equal(nuscope.load(tmp_path / "a.tif").array, pixels)
