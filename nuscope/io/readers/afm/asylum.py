"""Asylum Research images, which are Igor binary waves, through igor2."""

import logging
import re
from pathlib import Path

import numpy as np
from igor2 import binarywave

from nuscope.io.formats import Contents
from nuscope.io.readers.afm.channels import channel, heights_first
from nuscope.io.text import iso_date, label, positive, settings
from nuscope.model.metadata import Metadata

# The wave has one unit for all its layers, so each layer's is known by its name.
_UNITS = {
    "Height": "m",
    "ZSensor": "m",
    "Amplitude": "m",
    "Deflection": "m",
    "Phase": "deg",
    "Current": "A",
    "Frequency": "Hz",
    "Potential": "V",
}
_BEYOND_ANY_SCANNER_M = 1e-3
_LEFTOVER = re.compile(r"(Trace|Retrace)[a-z]+$")

logging.getLogger("igor2").addHandler(logging.NullHandler())


def read(path: Path) -> Contents:
    wave = binarywave.load(str(path))["wave"]
    header, layers = wave["wave_header"], np.atleast_3d(wave["wData"])
    if wave["wData"].ndim not in (2, 3) or wave["labels"][1]:  # curves are labelled columns
        raise ValueError("it holds curves, not an image")
    note = settings(wave["note"].decode("latin-1"), ":")
    names = [name.decode("latin-1") for name in wave["labels"][2][1:]]
    metadata = Metadata(
        vendor="Asylum Research" if "ScanRate" in note else None,
        model=label(note.get("MicroscopeModel")),
        date=iso_date(f"{note.get('Date')} {note.get('Time')}", "%Y-%m-%d %I:%M:%S %p"),
        calibration_source="the wave's scaling",
    )
    x_unit, y_unit = (b"".join(unit).decode("latin-1") for unit in header["dimUnits"][:2])
    wave_unit = b"".join(header["dataUnits"]).decode("latin-1")
    channels = []
    for at in range(layers.shape[2]):
        # igor2 keeps what a longer label left behind the end of a shorter one.
        name = _LEFTOVER.sub(r"\1", names[at]) if at < len(names) else ""
        unit = next((unit for start, unit in _UNITS.items() if name.startswith(start)), None)
        if unit == "m" and np.any(np.abs(layers[:, :, at]) > _BEYOND_ANY_SCANNER_M):
            unit = None  # a sensor that was never calibrated is stored in volts
        signal = channel(
            name or f"layer {at}",
            layers[:, :, at].T,
            steps=(positive(header["sfA"][1]), positive(header["sfA"][0])),
            step_unit=x_unit if x_unit == y_unit else None,
            unit=unit if name else wave_unit,
            bottom_up=True,
            metadata=metadata,
            vendor=note,
        )
        channels.append(signal)
    return heights_first(channels)
