"""What the everyday operations share: walking frames, lengths in pixels, and their figure."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from nuscope.analyze import figures
from nuscope.model.arrays import Array, slabs
from nuscope.model.dataset import Axis, Dataset, Kind
from nuscope.model.errors import Declined, MissingInput
from nuscope.model.result import Result
from nuscope.model.spill import assemble
from nuscope.model.threads import ordered_map

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FRAMED: tuple[Kind, ...] = ("image", "diffraction", "stack", "tilt_series", "volume")
SCANNED: tuple[Kind, ...] = ("spectrum_image", "4d")
_SAMPLE = 1 << 22


def plane_axes(dataset: Dataset) -> tuple[int, int]:
    """Which dimensions are y and x."""
    first = 0 if dataset.kind in SCANNED else len(dataset.axes) - 2
    return first, first + 1


def frames(dataset: Dataset) -> Iterator[np.ndarray]:
    """An image, or each frame of a series, read a few at a time."""
    if len(dataset.axes) == 2:
        yield dataset.array
        return
    count, rows, columns = dataset.shape
    step = max((16 << 20) // (rows * columns * dataset.data.dtype.itemsize), 1)
    for start in range(0, count, step):
        yield from dataset.data[start : start + step]


def filter_frames(
    dataset: Dataset, function: Callable[[np.ndarray], np.ndarray], doing: str
) -> Array:
    """`function` of each frame, as floating-point values of the data's shape."""
    if len(dataset.axes) == 2:
        return function(dataset.array)
    dtype = np.result_type(dataset.data.dtype, np.float32)
    return assemble(ordered_map(function, frames(dataset)), dataset.shape, dtype, doing)


def finite_sample(dataset: Dataset) -> np.ndarray:
    """All finite values, or about four million of them from all over larger data."""
    stride = dataset.data.size // _SAMPLE
    while stride > 1 and np.gcd(stride, dataset.shape[-1]) > 1:  # or whole columns are missed
        stride += 1
    sample = np.concatenate([s.ravel()[:: stride or 1].copy() for _, s in slabs(dataset.data)])
    sample = sample[np.isfinite(sample)] if sample.dtype.kind == "f" else sample
    if not sample.size:
        raise Declined(f"{dataset.name!r} holds no finite values.", "Choose another signal.")
    return sample.view(np.uint8) if sample.dtype == bool else sample


def check_real(dataset: Dataset, least_side: int = 1) -> None:
    if dataset.data.dtype.kind == "c":
        raise Declined(f"{dataset.name!r} is complex.", "Give its amplitude or its phase.")
    if min(dataset.shape[-2:]) < least_side:
        raise Declined(
            f"Frames of {dataset.shape[-2:]} pixels are too small for this operation.",
            f"Give an image of at least {least_side} pixels a side.",
        )


def nm_per_px(axis: Axis, parameter: str) -> float:
    if axis.unit != "nm":
        raise MissingInput(
            f"{parameter} needs the pixel size, and the data have none.",
            "What is the pixel size? Set it with the operation `calibrate`, or work in pixels.",
            ["pixel_size_nm"],
        )
    return axis.scale


def draw_before_and_after(figure: "Figure", result: Result) -> None:
    assert result.data is not None
    before, after = figure.subplots(1, 2)
    figures.show_image(before, result.extras["backdrop"], vmin=0, vmax=255)
    figures.show_image(after, figures.backdrop(result.data), vmin=0, vmax=255)
    before.set_title("input")
    after.set_title(result.op.replace("_", " "))
