"""The one adapter to RosettaSciIO."""

import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import rsciio

from nuscope.io.colour import planes
from nuscope.io.formats import Contents, format_of
from nuscope.io.lazy import by_frames, deferred
from nuscope.io.readers.rosetta import axes, files, metadata
from nuscope.io.text import label
from nuscope.model.arrays import Array
from nuscope.model.dataset import Dataset

_EAGER_BYTES = 32 << 20
"""A smaller file is read sooner than dask, which lazy reading needs, is imported."""

rsciio.set_log_level("CRITICAL")


def read(path: Path) -> Contents:
    known = format_of(path)
    assert known is not None and known.plugin is not None
    sidecars = files.companions(path)
    size = sum(file.stat().st_size for file in (path, *sidecars))
    # A Bruker map is packed a hundredfold, so its file's size says little.
    lazy = size > _EAGER_BYTES or (path.suffix.lower() == ".bcf" and size > _EAGER_BYTES // 16)
    with warnings.catch_warnings(action="ignore"):
        reader = import_module(f"rsciio.{known.plugin}").file_reader
        found = reader(str(path), lazy=lazy and path.suffix.lower() not in files.NEVER_LAZY)
        signals = [each for signal in found for each in _datasets(signal, known.plugin)]
    return Contents(sorted(signals, key=_rank), sidecars)


def _rank(signal: Dataset) -> int:
    """Maps come before the images and sums that go with them, and X-ray maps before others."""
    if signal.kind == "spectrum_image":
        return 0 if signal.metadata.technique == "EDS" else 1
    return 1 if signal.kind == "4d" else 2


def _datasets(signal: dict[str, Any], plugin: str) -> list[Dataset]:
    values = signal["data"]
    if not values.size or not (values.dtype.kind in "biufc" or values.dtype.names):
        return []
    tree = metadata.mapped_tree(signal)
    known = metadata.normalised(tree, plugin)
    values, named = axes.arranged(values, signal["axes"], tree, known, plugin)
    name = label(tree.get("General.title"))
    name = name if name and name != "__unnamed__" else known.detector or "data"
    found: dict[str, Array]
    if values.dtype.names:
        colours = np.stack([np.asarray(values)[field] for field in values.dtype.names], axis=-1)
        found = {f"{name} {part}".removesuffix(" image"): v for part, v in planes(colours).items()}
    else:
        found = {name: _on_demand(values)}
    vendor = signal.get("original_metadata", {}) | {"rosettasciio": tree}
    return [Dataset(data, named, title, None, known, vendor) for title, data in found.items()]


def _on_demand(values: Any) -> Array:
    if not hasattr(values, "dask"):
        return np.asarray(values)

    def computed(part: Any) -> np.ndarray:
        return np.asarray(part.compute(scheduler="synchronous"))

    if values.npartitions == 1:
        return deferred(values.shape, values.dtype, lambda: computed(values))
    return by_frames(values.shape, values.dtype, lambda start, stop: computed(values[start:stop]))
