"""Velox's own metadata, where RosettaSciIO leaves them out or gives them in other units."""

import math
from dataclasses import replace
from statistics import fmean
from typing import Any

from nuscope.io.text import label, number, positive
from nuscope.model.dataset import Dataset

_STEM_MODE = "2"


def completed(signal: Dataset) -> Dataset:
    vendor = signal.vendor
    if "BinaryResult" not in vendor:
        return signal
    optics, instrument = vendor.get("Optics", {}), vendor.get("Instrument", {})
    position = vendor.get("Stage", {}).get("Position", {})
    is_stem = optics.get("OperatingMode") == _STEM_MODE
    known = replace(
        signal.metadata,
        vendor="Thermo Fisher",
        model=label(instrument.get("InstrumentModel")) or signal.metadata.model,
        serial=label(instrument.get("InstrumentId")),
        detector=label(vendor["BinaryResult"].get("Detector")),
        convergence_mrad=positive(optics.get("BeamConvergence"), 1e3) if is_stem else None,
        dwell_us=positive(vendor.get("Scan", {}).get("DwellTime"), 1e6) if is_stem else None,
        stage_x_mm=number(position.get("x"), 1e3),
        stage_y_mm=number(position.get("y"), 1e3),
        stage_z_mm=number(position.get("z"), 1e3),
    )
    if is_stem and known.technique == "TEM":
        known = replace(known, technique="STEM")
    signal = replace(signal, metadata=known)
    return _with_detectors(signal) if known.technique == "EDS" else signal


def is_one_segment(signal: Dataset) -> bool:
    """Whether this is the spectrum of one of several X-ray detectors, rather than their sum."""
    names = [each.get("DetectorName") for each in _segments(signal)]
    return signal.kind == "spectrum" and len(names) > 1 and signal.metadata.detector in names


def _segments(signal: Dataset) -> list[dict[str, Any]]:
    detectors = signal.vendor.get("Detectors", {}) if "BinaryResult" in signal.vendor else {}
    return [each for each in detectors.values() if "ElevationAngle" in each]


def _with_detectors(signal: Dataset) -> Dataset:
    used, known = _segments(signal), signal.metadata
    if is_one_segment(signal):
        used = [each for each in used if each["DetectorName"] == known.detector]
        signal = replace(signal, name=f"{signal.name} {known.detector}")

    def mean(key: str, factor: float = 1.0) -> float | None:
        values = [value for each in used if (value := positive(each.get(key), factor))]
        return fmean(values) if values else None

    known = replace(
        known,
        elevation_deg=mean("ElevationAngle", math.degrees(1)),
        azimuth_deg=mean("AzimuthAngle", math.degrees(1)) if len(used) == 1 else None,
        live_time_s=mean("LiveTime") if signal.kind == "spectrum" else None,
    )
    return replace(signal, metadata=known)
