"""ImageJ images and stacks."""

import numpy as np
from tifffile import TiffFile

from nuscope.io.readers.tiff.header import Header, Scale, number
from nuscope.model.metadata import Metadata


def header(tiff: TiffFile, pixels: np.ndarray) -> Header | None:
    vendor = tiff.imagej_metadata
    if not vendor:
        return None
    unit = str(vendor.get("unit", "")).replace("\\u00B5", "µ").replace("\\u00C5", "Å")
    scales: dict[str, Scale] = {"z": (number(vendor.get("spacing")), vendor.get("zunit", unit))}
    for axis, tag in (("y", "YResolution"), ("x", "XResolution")):
        count, length = tiff.pages.first.tags.valueof(tag, (0, 0))
        scales[axis] = (length / count if count else None, vendor.get(f"{axis}unit", unit))
    metadata = Metadata(format="ImageJ TIFF", calibration_source="ImageJ unit and resolution")
    return Header(metadata, scales, vendor=vendor)
