"""Zeiss SmartSEM images."""

import numpy as np
from tifffile import TiffFile

from nuscope.io.readers.tiff.header import Header, number
from nuscope.model.metadata import Metadata

_REFERENCE_COLUMNS = 1024


def header(tiff: TiffFile, pixels: np.ndarray) -> Header | None:
    vendor = tiff.sem_metadata
    if not vendor:
        return None
    # The unnamed numbers hold the pixel size in full precision, as if the image had 1024 columns.
    unnamed = vendor.get("", ())
    step = number(unnamed[3], _REFERENCE_COLUMNS / pixels.shape[-1]) if len(unnamed) > 3 else None
    metadata = Metadata(
        vendor="Zeiss",
        serial=str(vendor.get("sv_serial_number", ("", ""))[1]) or None,
        technique="SEM",
        voltage_kv=number(vendor.get("ap_actualkv", ("", None))[1]),
        format="Zeiss TIFF",
        calibration_source="CZ_SEM pixel size, for 1024 columns",
    )
    rows = rows_above_data_bar(pixels) if pixels.ndim == 2 else None
    return Header(metadata, {"y": (step, "m"), "x": (step, "m")}, rows, vendor)


def rows_above_data_bar(pixels: np.ndarray) -> int | None:
    """Find the bar drawn over the image, by its ruled top edge and the flat ground below it."""
    start = len(pixels) * 2 // 3
    low = pixels[start:, 4:-4]
    if not low.size:
        return None
    ruled = (low == low[:, low.shape[1] // 2, None]).mean(axis=1) > 0.98
    flat = (low[:, 1:] == low[:, :-1]).mean(axis=1)
    for row in np.flatnonzero(ruled[1:-8]) + 1:
        changes = (low[row] != low[row - 1]).mean() > 0.3
        if changes and np.median(flat[row:]) > 0.6:
            return start + int(row)
    return None
