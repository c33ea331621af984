"""Gwyddion's own files, through gwyfile."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from gwyfile.objects import GwyObject

from nuscope.io.formats import Contents
from nuscope.io.readers.afm.channels import channel, heights_first
from nuscope.io.text import label, positive
from nuscope.model.dataset import Dataset
from nuscope.model.metadata import Metadata

_SHORT_BYTES = 256


class _Uncopied(np.ndarray):
    """Bytes whose long slices are views. gwyfile slices off the rest of a file at every entry."""

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return part.tobytes() if part.ndim and part.size <= _SHORT_BYTES else part

    def find(self, mark: bytes, start: int = 0) -> int:
        found = re.compile(re.escape(mark)).search(self.data, start)
        return found.start() if found else -1

    def decode(self, encoding: str) -> str:
        return self.tobytes().decode(encoding)


def read(path: Path) -> Contents:
    stored = np.fromfile(path, np.uint8).view(_Uncopied)
    if stored[:4] != b"GWYP":
        raise ValueError("it does not begin with GWYP")
    container = GwyObject.frombuffer(stored[4:])
    numbers = (re.fullmatch(r"/(\d+)/data", key) for key in container)
    return heights_first(_channel(container, n) for n in sorted(int(n[1]) for n in numbers if n))


def _channel(container: Any, index: int) -> Dataset:
    field = container[f"/{index}/data"]
    rows, columns = field["yres"], field["xres"]
    return channel(
        label(container.get(f"/{index}/data/title")) or f"channel {index}",
        np.reshape(field["data"], (rows, columns)),
        steps=(positive(field.get("yreal"), 1 / rows), positive(field.get("xreal"), 1 / columns)),
        step_unit=field.get("si_unit_xy", {}).get("unitstr"),
        unit=field.get("si_unit_z", {}).get("unitstr"),
        metadata=Metadata(calibration_source="xreal / xres"),
        vendor=dict(container.get(f"/{index}/meta", {})),
    )
