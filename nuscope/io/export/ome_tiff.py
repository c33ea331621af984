"""OME-TIFF, one image a signal."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import TiffWriter

from nuscope.io.export.stream import pieces
from nuscope.io.readers.tiff.ome import OWN_DESCRIPTION
from nuscope.model.dataset import Dataset
from nuscope.model.errors import InvalidArgument

_CLASSIC_BYTES = 2**31
_STORED_AS = {"int64": "int32", "uint64": "uint32", "bool": "uint8", "float16": "float32"}


def write(signals: Sequence[Dataset], draft: Path, ending: str) -> None:
    big = sum(signal.data.nbytes for signal in signals) > _CLASSIC_BYTES
    with TiffWriter(draft, bigtiff=big, ome=True) as tiff:
        for signal in signals:
            shape = (1, *signal.shape)[-max(len(signal.shape), 2) :]
            dtype = np.dtype(_STORED_AS.get(signal.data.dtype.name, signal.data.dtype.name))
            page_bytes = math.prod(shape[-2:]) * signal.data.dtype.itemsize
            blocks = pieces(signal.data, dtype, max(page_bytes, 16 << 20))
            tiff.write(
                (page for block in blocks for page in block.reshape(-1, *shape[-2:])),
                shape=shape,
                dtype=dtype,
                photometric="minisblack",
                metadata=_description(signal),
            )


def _description(signal: Dataset) -> dict[str, Any]:
    is_volume = signal.kind == "volume"
    letters = {1: "YX", 2: "YX", 3: "ZYX" if is_volume else "TYX", 4: "TZYX"}.get(len(signal.axes))
    if letters is None:
        raise InvalidArgument(f"OME-TIFF cannot hold the shape {signal.shape}.", "Use .h5.")
    own = {"axes": [axis.to_json() for axis in signal.axes], "unit": signal.unit}
    described = {
        "axes": letters,
        "Name": "".join(filter(str.isprintable, signal.name)),
        "Description": OWN_DESCRIPTION + json.dumps(own),
    }
    for letter, axis in zip(reversed(letters), reversed(signal.axes), strict=False):
        if axis.unit == "nm" and axis.name == letter.lower():
            described |= {
                f"PhysicalSize{letter}": repr(axis.scale),
                f"PhysicalSize{letter}Unit": "nm",
            }
    return described
