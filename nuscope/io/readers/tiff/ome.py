"""OME-TIFF."""

import json
from typing import Any

from nuscope.io.readers.header import Header
from nuscope.io.readers.tiff.markup import parsed
from nuscope.io.readers.tiff.pixels import Image
from nuscope.io.text import at, label, number
from nuscope.model.dataset import Axis
from nuscope.model.metadata import Metadata

OWN_DESCRIPTION = "nuscope:"
"""Begins the JSON in which our exports keep what OME has no place for: angles, energies, 1/nm."""


def header(image: Image) -> Header | None:
    vendor = parsed(image.tiff.ome_metadata or "", "OME")
    images = _listed(at(vendor, "Image"))
    if vendor is None or image.index >= len(images):
        return None
    described = images[image.index]
    pixels = described.get("Pixels") or {}
    if pixels.get("SizeX") != image.columns:
        return None
    scales = {
        axis.lower(): (
            number(pixels.get(f"PhysicalSize{axis}")),
            pixels.get(f"PhysicalSize{axis}Unit", "µm"),
        )
        for axis in "ZYX"
    }
    metadata = Metadata(
        vendor=label(at(vendor, "Instrument.Microscope.Manufacturer")),
        model=label(at(vendor, "Instrument.Microscope.Model")),
        serial=label(at(vendor, "Instrument.Microscope.SerialNumber")),
        detector=label(at(vendor, "Instrument.Detector.Model")),
        date=label(described.get("AcquisitionDate")),
        format="OME-TIFF",
        calibration_source="OME PhysicalSize",
    )
    channels = [label(at(channel, "Name")) for channel in _listed(pixels.get("Channel"))]
    axes, unit = _own(str(described.get("Description")), image.pixels.shape)
    return Header(metadata, scales, None, vendor, axes=axes, unit=unit, channels=channels)


def _listed(element: Any) -> list[Any]:
    return element if isinstance(element, list) else [element] if element else []


def _own(description: str, shape: tuple[int, ...]) -> tuple[dict[int, Axis], str | None]:
    if not description.startswith(OWN_DESCRIPTION):
        return {}, None
    stored = json.loads(description.removeprefix(OWN_DESCRIPTION))
    axes = [Axis(**axis) for axis in stored["axes"]]
    if tuple(axis.size for axis in axes) != shape[-len(axes) :]:  # another program has changed it
        return {}, None
    is_plain = [axis.name for axis in axes[-2:]] == ["y", "x"]
    kept = {
        place: axis
        for place, axis in enumerate(axes, -len(axes))
        if not (is_plain and axis.name in ("z", "y", "x") and axis.values is None)
    }
    return kept, stored["unit"]
