"""PNG, JPEG and BMP. Their dpi describes a screen or a page: only a sidecar calibrates them."""

from pathlib import Path

import numpy as np
from PIL import Image

from nuscope.io.colour import planes
from nuscope.io.formats import Contents
from nuscope.io.lazy import deferred
from nuscope.io.readers.header import Header
from nuscope.io.readers.sem_text import sidecar_header
from nuscope.model.arrays import Array
from nuscope.model.metadata import Metadata

_GREY_TYPES = {"L": np.uint8, "I;16": np.uint16}


def read(path: Path) -> Contents:
    with _opened(path) as picture:
        shape, mode, kind = picture.size[::-1], picture.mode, picture.format
        dpi = float(picture.info.get("dpi", (0,))[0])
    found: dict[str, Array]
    if mode in _GREY_TYPES:
        found = {"image": deferred(shape, _GREY_TYPES[mode], lambda: _pixels(path))}
    else:
        pixels = _pixels(path)
        found = planes(pixels) if pixels.ndim == 3 else {"image": pixels}
    header = sidecar_header(path, next(iter(found.values())), dpi) or Header(Metadata(format=kind))
    signals = [header.dataset(name, plane, "yx") for name, plane in found.items()]
    return Contents(signals, list(header.sidecars))


def _opened(path: Path) -> Image.Image:
    return Image.open(path, formats=("PNG", "JPEG", "BMP"))


def _pixels(path: Path) -> np.ndarray:
    with _opened(path) as picture:
        return np.asarray(picture.convert("RGBA") if picture.mode in ("P", "CMYK") else picture)
