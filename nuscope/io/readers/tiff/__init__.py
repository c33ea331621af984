"""TIFF: the pixels through tifffile, and their meaning from whichever vendor's header is there."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from tifffile import TiffFile

from nuscope.io.calibration import checked_axis
from nuscope.io.colour import planes
from nuscope.io.formats import Contents
from nuscope.io.readers.tiff import imagej, thermo, zeiss
from nuscope.io.readers.tiff.header import Header
from nuscope.model.dataset import Dataset
from nuscope.model.metadata import Metadata

_VENDORS = (thermo, zeiss, imagej)
_NAMES = {"Y": "y", "X": "x", "Z": "z"}


def read(path: Path) -> Contents:
    with TiffFile(path) as tiff:
        series = tiff.series[0]
        pixels, letters = series.asarray(), series.axes
        found = {"image": pixels}
        if "S" in letters:
            found = planes(np.moveaxis(pixels, letters.index("S"), -1))
        grey = next(iter(found.values()))
        headers = (vendor.header(tiff, grey) for vendor in _VENDORS)
        header = next(filter(None, headers), Header(Metadata(format="TIFF")))
    names = [_NAMES.get(letter, "frame") for letter in letters.replace("S", "")]
    return Contents([_dataset(name, plane, names, header) for name, plane in found.items()])


def _dataset(name: str, pixels: np.ndarray, axis_names: list[str], header: Header) -> Dataset:
    image = pixels[..., : header.image_rows, :]
    axes = tuple(
        checked_axis(axis, size, *header.scales.get(axis, (None, None)))
        for axis, size in zip(axis_names, image.shape, strict=True)
    )
    metadata = replace(
        header.metadata,
        databar_rows=pixels.shape[-2] - image.shape[-2] or None,
        calibration_source=header.metadata.calibration_source if axes[-1].unit else None,
    )
    return Dataset(image, axes, name, None, metadata, header.vendor)
