"""The one adapter to RosettaSciIO."""

from pathlib import Path
from typing import Any

from rsciio.digitalmicrograph import file_reader

from nuscope.io.calibration import checked_axis
from nuscope.io.formats import Contents
from nuscope.model.dataset import Axis, Dataset
from nuscope.model.metadata import Metadata
from nuscope.model.units import to_standard


def read(path: Path) -> Contents:
    return Contents([_dataset(signal) for signal in file_reader(str(path))])


def _dataset(signal: dict[str, Any]) -> Dataset:
    axes = _axes(signal["axes"], signal["data"].shape)
    calibrated = any(axis.unit for axis in axes)
    return Dataset(
        signal["data"],
        axes,
        signal["metadata"].get("General", {}).get("title") or "data",
        metadata=Metadata(
            format="DigitalMicrograph", calibration_source="the file's axes" if calibrated else None
        ),
        vendor=signal["original_metadata"],
    )


def _axes(stored: list[dict[str, Any]], shape: tuple[int, ...]) -> tuple[Axis, ...]:
    unit = (to_standard(stored[-1].get("units")) or (1, None))[1]
    last = {"eV": ["y", "x", "energy"], "1/nm": ["ky", "kx"]}.get(unit or "", ["y", "x"])
    names = ["y", "x", "ky", "kx"] if len(shape) == 4 else ["frame", *last][-len(shape) :]
    return tuple(
        checked_axis(name, size, axis.get("scale"), axis.get("units"), axis.get("offset", 0))
        for name, size, axis in zip(names, shape, stored, strict=True)
    )
