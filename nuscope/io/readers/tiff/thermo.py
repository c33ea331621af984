"""Thermo Fisher (FEI) SEM and FIB images."""

import numpy as np
from tifffile import TiffFile

from nuscope.io.readers.tiff.header import Header, number
from nuscope.model.metadata import Metadata


def header(tiff: TiffFile, pixels: np.ndarray) -> Header | None:
    vendor = tiff.fei_metadata
    if not vendor or "Image" not in vendor:
        return None
    beam_name = vendor.get("Beam", {}).get("Beam")
    scan, beam, system = (vendor.get(part, {}) for part in ("Scan", beam_name, "System"))
    width, height = number(scan.get("PixelWidth")), number(scan.get("PixelHeight"))
    source = "Scan.PixelWidth"
    if width is None:
        width = height = number(vendor.get("IRBeam", {}).get("HFW"), 1 / pixels.shape[-1])
        source = "IRBeam.HFW"
    # The scan's height, since DatabarHeight is often empty or wrong.
    rows = number(vendor["Image"].get("ResolutionY"))
    metadata = Metadata(
        vendor="Thermo Fisher",
        model=system.get("SystemType"),
        serial=str(system.get("Dnumber", "")) or None,
        technique={"EBeam": "SEM", "IBeam": "FIB"}.get(beam_name),
        voltage_kv=number(beam.get("HV"), 1e-3),
        working_distance_mm=number(beam.get("WD"), 1e3),
        format="Thermo Fisher TIFF",
        calibration_source=source,
    )
    scales = {"y": (height, "m"), "x": (width, "m")}
    return Header(metadata, dict(scales), int(rows) if rows else None, vendor)
