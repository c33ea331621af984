"""Park Systems TIFF. Its page is only a preview: the values and their header are in tags."""

from pathlib import Path
from typing import Any

import numpy as np

from nuscope.io.formats import Contents
from nuscope.io.lazy import flat_file
from nuscope.io.readers.afm.channels import channel, heights_first
from nuscope.io.text import positive
from nuscope.model.metadata import Metadata

VALUES_TAG, HEADER_TAG = 50434, 50435
_FIELDS = {
    "image_type": ("<i4", 0),
    "source": ("V64", 4),
    "mode": ("V16", 68),
    "columns": ("<i4", 100),
    "rows": ("<i4", 104),
    "angle_deg": ("<f8", 108),
    "forward": ("<i4", 128),
    "width_um": ("<f8", 140),
    "height_um": ("<f8", 148),
    "rate_hz": ("<f8", 172),
    "set_point": ("<f8", 180),
    "gain": ("<f8", 220),
    "z_scale": ("<f8", 228),
    "z_offset": ("<f8", 236),
    "z_unit": ("V16", 244),
    "value_type": ("<i4", 348),
}
_VALUE_TYPES = {0: "<i2", 1: "<i4", 2: "<f4"}


def read_tags(path: Path, tags: Any) -> Contents:
    header = _header(bytes(tags[HEADER_TAG].value))
    if header["image_type"]:
        raise ValueError("it holds curves, not an image")
    rows, columns, values = header["rows"], header["columns"], tags[VALUES_TAG]
    stored = flat_file(
        path, values.valueoffset, (rows, columns), _VALUE_TYPES[header["value_type"]]
    )
    if stored.nbytes > values.valuebytecount:
        raise ValueError(f"it holds fewer values than its {columns} × {rows} points")
    signal = channel(
        header["source"] or "data",
        stored,
        steps=(positive(header["height_um"], 1 / rows), positive(header["width_um"], 1 / columns)),
        step_unit="µm",
        gain=header["gain"] * (header["z_scale"] or 1.0),
        offset=header["gain"] * header["z_offset"],
        unit=header["z_unit"],
        retrace=not header["forward"],
        bottom_up=True,
        metadata=Metadata(
            vendor="Park Systems", format="Park TIFF", calibration_source="scan size / points"
        ),
        vendor=header,
    )
    return heights_first([signal])


def _header(raw: bytes) -> dict[str, Any]:
    padded = raw.ljust(352, b"\0")  # the first version ends before the value type
    header = {
        name: np.frombuffer(padded, kind, 1, at).item() for name, (kind, at) in _FIELDS.items()
    }
    return {
        name: value.decode("utf-16-le").partition("\0")[0] if isinstance(value, bytes) else value
        for name, value in header.items()
    }
