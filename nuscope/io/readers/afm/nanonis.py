"""Nanonis .sxm scans."""

import re
from pathlib import Path

from nuscope.io.formats import Contents
from nuscope.io.lazy import flat_file
from nuscope.io.readers.afm.channels import channel, heights_first
from nuscope.io.text import iso_date, positive
from nuscope.model.dataset import Dataset
from nuscope.model.metadata import Metadata

_MAX_HEADER_BYTES = 1 << 20
_KEY = re.compile(r"^:(.+):\r?$", re.MULTILINE)
_DATA_MARK = b"\x1a\x04"


def read(path: Path) -> Contents:
    with path.open("rb") as stream:
        text, marked, _ = stream.read(_MAX_HEADER_BYTES).partition(_DATA_MARK)
    if not marked or b":SCANIT_END:" not in text:
        raise ValueError("it does not begin with a whole Nanonis header")
    parts = _KEY.split(text.decode("latin-1"))
    header = {key: value.strip() for key, value in zip(parts[1::2], parts[2::2], strict=True)}
    columns, rows = map(int, header["SCAN_PIXELS"].split())
    width, height = header.get("SCAN_RANGE", "").split() or ("", "")
    dtype = "<f4" if "LSBFIRST" in header.get("SCANIT_TYPE", "") else ">f4"
    metadata = Metadata(
        vendor="Nanonis",
        date=iso_date(f"{header.get('REC_DATE')} {header.get('REC_TIME')}", "%d.%m.%Y %H:%M:%S"),
        calibration_source="SCAN_RANGE / SCAN_PIXELS",
    )
    channels: list[Dataset] = []
    for line in header["DATA_INFO"].splitlines()[1:]:
        _, name, unit, direction, *_ = line.strip().split("\t")
        for backward in (False, True) if direction == "both" else (direction.startswith("b"),):
            start = len(text) + len(_DATA_MARK) + len(channels) * rows * columns * 4
            signal = channel(
                name,
                flat_file(path, start, (rows, columns), dtype),
                steps=(positive(height, 1 / rows), positive(width, 1 / columns)),
                step_unit="m",
                unit=unit,
                retrace=backward,
                bottom_up=header.get("SCAN_DIR") == "up",
                mirrored=backward,
                metadata=metadata,
                vendor=header,
            )
            channels.append(signal)
    return heights_first(channels)
