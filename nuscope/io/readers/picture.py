"""PNG and JPEG. Their dpi describes a screen or a page, so they are never calibrated."""

from pathlib import Path

import numpy as np
from PIL import Image

from nuscope.io.colour import planes
from nuscope.io.formats import Contents
from nuscope.model.dataset import Axis, Dataset
from nuscope.model.metadata import Metadata


def read(path: Path) -> Contents:
    with Image.open(path, formats=("PNG", "JPEG")) as picture:
        metadata = Metadata(format=picture.format)
        pixels = np.asarray(picture.convert("RGB") if picture.mode in ("P", "CMYK") else picture)
    axes = (Axis("y", pixels.shape[0]), Axis("x", pixels.shape[1]))
    found = planes(pixels) if pixels.ndim == 3 else {"image": pixels}
    return Contents([Dataset(plane, axes, name, None, metadata) for name, plane in found.items()])
