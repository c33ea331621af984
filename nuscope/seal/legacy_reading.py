"""Rebuilding a dataset from the verified parts of a file that NUScope 0.5 sealed."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from nuscope.model.arrays import LazyArray
from nuscope.model.dataset import Axis, Dataset
from nuscope.model.metadata import Metadata
from nuscope.model.provenance import Ancestor, Provenance
from nuscope.model.units import to_standard
from nuscope.seal.legacy import DATA, GROUP, NAME, UNCOVERED, canonical
from nuscope.seal.report import Report
from nuscope.seal.tracking import file_item, record

_FIELDS = {
    "vendor": "instrument.vendor",
    "model": "instrument.model",
    "serial": "instrument.serial",
    "technique": "technique",
    "detector": "detector.name",
    "date": "acquisition.datetime",
    "sample": "sample.name",
    "operator": "acquisition.operator",
    "voltage_kv": "beam.voltage_kV",
    "probe_current_na": "beam.current_nA",
    "magnification": "optics.magnification",
    "working_distance_mm": "optics.working_distance_mm",
    "camera_length_mm": "optics.camera_length_mm",
    "convergence_mrad": "detector.convergence_semiangle_mrad",
    "collection_mrad": "detector.collection_semiangle_mrad",
    "dwell_us": "acquisition.dwell_us",
    "scan_rotation_deg": "acquisition.scan_rotation_deg",
    "stage_x_mm": "sample.stage.x_mm",
    "stage_y_mm": "sample.stage.y_mm",
    "stage_z_mm": "sample.stage.z_mm",
    "stage_tilt_deg": "sample.stage.tilt_deg",
    "stage_rotation_deg": "sample.stage.rotation_deg",
}
_NAMES = {1: ("x",), 2: ("y", "x"), 3: ("frame", "y", "x"), 4: ("y", "x", "ky", "kx")}


def read_legacy(report: Report, file: h5py.File, values: dict[str, np.ndarray]) -> Dataset:
    """The file's one signal. Its seal becomes the first ancestor of whatever is made from it."""

    def document(name: str) -> Any:
        return json.loads(values[f"{GROUP}/{name}"].item())

    array = values[DATA] if DATA in values else LazyArray(file[DATA])
    scales = [_scale(axis) for axis in document("axes")]
    energies = [at for at, (_, unit, _) in enumerate(scales) if unit == "eV"]
    if energies and energies[0] != array.ndim - 1:
        array = np.ascontiguousarray(np.moveaxis(np.asarray(array), energies[0], -1))
        scales.append(scales.pop(energies[0]))
    if isinstance(array, np.ndarray):
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
    names = _axis_names([unit for _, unit, _ in scales])
    axes = tuple(
        Axis(name, size, *scale)
        for name, size, scale in zip(names, array.shape, scales, strict=True)
    )
    known = {field: _lookup(document("metadata"), at) for field, at in _FIELDS.items()}
    metadata = Metadata(**known, format=report.format, calibration_source="NUScope 0.5 axes")
    vendor = document("original_metadata")
    dataset = Dataset(array, axes, values[NAME].item(), None, metadata, vendor, (UNCOVERED,))

    seal = document("seal")
    ancestor = Ancestor(canonical(seal["manifest"]), canonical(seal["signatures"]), b"")
    path = Path(report.file)
    source = replace(file_item(path), seal_id=report.seal_id, status=report.status)
    past = Provenance(ancestors={str(report.seal_id): ancestor})
    record(dataset, "read", {"signal": 0}, [("file", past)], [source])
    return dataset


def _scale(axis: dict[str, Any]) -> tuple[float, str | None, float]:
    """An axis's step, unit and offset; uncalibrated unless it rises in a unit that we know."""
    standard = to_standard(axis["units"])
    if standard is None or not axis["scale"] > 0:
        return 1.0, None, 0.0
    factor, unit = standard
    return axis["scale"] * factor, unit, axis["offset"] * factor


def _axis_names(units: list[str | None]) -> list[str]:
    places = len(units) - (units[-1] == "eV")
    names = list(_NAMES.get(places) or (f"axis_{at}" for at in range(places)))
    if places in (2, 3) and units[places - 1] == "1/nm":
        names[-2:] = "ky", "kx"
    if places == 3 and units[0] == "nm":
        names[0] = "z"
    return names + ["energy"] * (len(units) - places)


def _lookup(tree: Any, dotted: str) -> Any:
    for key in dotted.split("."):
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree
