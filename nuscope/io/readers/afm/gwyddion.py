"""Gwyddion's own files, through gwyfile."""

import re
from pathlib import Path
from typing import Any

import gwyfile
import numpy as np

from nuscope.io.formats import Contents
from nuscope.io.readers.afm.channels import channel, heights_first
from nuscope.io.text import label, positive
from nuscope.model.dataset import Dataset
from nuscope.model.metadata import Metadata


def read(path: Path) -> Contents:
    with path.open("rb") as stream:
        if stream.read(4) != b"GWYP":
            raise ValueError("it does not begin with GWYP")
    container = gwyfile.load(str(path))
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
