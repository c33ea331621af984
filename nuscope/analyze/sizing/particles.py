"""The operation `particles`."""

import math
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np

from nuscope.analyze import figures
from nuscope.analyze.kernels.intervals import poisson_interval, size_quantile, wilson_interval
from nuscope.analyze.operation import Param, operation
from nuscope.model.dataset import Dataset, spacing
from nuscope.model.errors import Declined, MissingInput
from nuscope.model.result import Result, Value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEAST_SIDE_PX = 16
_LEAST_AREA_PX = 5
_MOST_ANISOTROPY = 16
_EDGE_ERROR_PX = 0.2  # 95 % bound of the outline's bias, in diameter
_LENGTHS = ("eq_diameter", "feret_max", "feret_min", "major", "minor", "centroid_y", "centroid_x")


@operation("image")
def particles(
    image: Dataset,
    method: Annotated[
        Literal["auto", "otsu"],
        Param("auto outlines each particle at half its height; otsu uses one global threshold."),
    ] = "auto",
    dark: Annotated[
        bool | None, Param("Whether particles are darker than their ground; found if not given.")
    ] = None,
    min_area_nm2: Annotated[
        float | None, Param("Leave out smaller particles.", "nm2", ge=0)
    ] = None,
    exclude_border: Annotated[bool, Param("Leave out particles cut by the image's edge.")] = True,
    separate: Annotated[bool, Param("Part particles that touch.")] = True,
) -> Result:
    """Find particles, and measure their sizes and shapes.

    Shading was removed, each particle was outlined at half its height above the background, and
    touching particles were parted at their necks. Size quantiles are by number, of the equivalent
    circular diameters of whole particles, with Miles–Lantuéjoul weights for those lost at the
    border. Intervals cover sampling and the outline, but not the error of the pixel size.
    """
    from nuscope.analyze.sizing.kernels.segmentation import segment
    from nuscope.analyze.sizing.kernels.shapes import Runs, measure

    pixels, (step, unit) = image.array, spacing(image.axes)
    _check(pixels, step, unit, min_area_nm2)
    found = segment(pixels, step, method, dark, separate)
    runs = Runs.of(found.labels)
    count = int(runs.label.max(initial=0)) + 1
    area = np.bincount(runs.label, runs.length, count)
    top, left, bottom, right = runs.bounds(count)
    rows, columns = pixels.shape
    real = (area >= _LEAST_AREA_PX) & (area * math.prod(step) >= (min_area_nm2 or 0))
    whole = real & (top > 0) & (left > 0) & (bottom < rows - 1) & (right < columns - 1)
    kept = whole if exclude_border else real
    numbered = runs.renumbered(np.cumsum(kept) * kept)
    labels, measures = measure(numbered, int(kept.sum()), pixels, step)

    # A particle is whole only where its box fits, so each stands for image area / that area.
    # Where none is cut, none was lost.
    room = (rows - 2 - (bottom - top)[whole]) * (columns - 2 - (right - left)[whole])
    weights = pixels.size / room if (real & ~whole).any() else np.ones(len(room))
    diameters = measures["eq_diameter"][whole[kept]]
    values = {"count": Value(int(kept.sum()), None, poisson_interval(int(kept.sum())))}
    values |= _sizes(diameters, weights, unit, max(step))
    values |= _amounts(area[real] / pixels.size, weights)
    suffixes = dict.fromkeys(_LENGTHS, f"_{unit}") | {"area": f"_{unit}2", "orientation": "_deg"}
    table = {"label": np.arange(1, kept.sum() + 1)}
    table |= {name + suffixes.get(name, ""): column for name, column in measures.items()}
    compact = labels.astype(np.uint16) if kept.sum() < 2**16 else labels
    return Result(
        values,
        table,
        image.derive(compact, name="labels"),
        _warnings(diameters / max(step), int(real.sum()), unit, found.clarity),
        {"backdrop": figures.backdrop(image)},
    )


def _check(pixels: np.ndarray, step: tuple[float, ...], unit: str, min_area: float | None) -> None:
    if min(pixels.shape) < _LEAST_SIDE_PX or max(step) > _MOST_ANISOTROPY * min(step):
        raise Declined(
            f"An image of {pixels.shape} pixels of {step} {unit} cannot show particles' shapes.",
            f"Give one of at least {_LEAST_SIDE_PX} pixels a side, with roughly square pixels.",
        )
    if pixels.dtype.kind == "c" or (pixels.dtype.kind == "f" and not np.isfinite(pixels).all()):
        raise Declined(
            "The image has values that are NaN, infinite or complex.", "Crop to the valid part."
        )
    if min_area and unit != "nm":
        raise MissingInput(
            "min_area_nm2 needs the pixel size, and the image has none.",
            "What is the pixel size? Set it with the operation `calibrate`.",
            ["pixel_size_nm"],
        )


def _sizes(diameters: np.ndarray, weights: np.ndarray, unit: str, pixel: float) -> dict[str, Value]:
    sizes = {}
    for percent in (10, 50, 90):
        sizes[f"d{percent}"] = Value(None, unit)
        if len(diameters):
            value, low, high = size_quantile(diameters, weights, percent / 100)
            below, above = (math.hypot(end - value, _EDGE_ERROR_PX * pixel) for end in (low, high))
            sizes[f"d{percent}"] = Value(value, unit, (max(value - below, 0), value + above))
    return sizes


def _amounts(shares: np.ndarray, weights: np.ndarray) -> dict[str, Value]:
    """The covered share of the image, cut particles included, and the count that it stands for."""
    covered = float(shares.sum())
    samples = covered / float(np.sum(shares**2)) if covered else math.inf
    mean_weight = float(weights.mean()) if len(weights) else 1.0
    low, high = poisson_interval(len(weights))
    return {
        "area_fraction": Value(covered, None, wilson_interval(covered, samples)),
        "count_corrected": Value(weights.sum(), None, (low * mean_weight, high * mean_weight)),
    }


def _warnings(diameters_px: np.ndarray, found: int, unit: str, clarity: float | None) -> list[str]:
    whole = len(diameters_px)
    doubts = {
        "The image has no pixel size, so sizes are in pixels; `calibrate` sets one.": unit == "px",
        "No particles stand out from the background.": not found,
        f"Only {whole} whole particles were measured, too few for firm quantiles.": found
        and whole < 30,
        "The particles are under 6 pixels wide; magnify more for good sizes.": whole
        and np.median(diameters_px) < 6,
        "The particles hardly stand out from the noise; check the outlines in the figure.": found
        and (clarity or math.inf) < 6,
    }
    return [doubt for doubt, holds in doubts.items() if holds]


@particles.figure
def _draw(figure: "Figure", result: Result) -> None:
    import cv2

    assert result.data is not None
    picture, histogram = figure.subplots(1, 2, width_ratios=(3, 2))
    backdrop = result.extras["backdrop"]
    extent = figures.show_image(picture, backdrop, vmin=0, vmax=255).get_extent()
    zoom = 1000 / max(result.data.shape)
    labels = result.data.array.astype(np.float32)
    labels = cv2.resize(labels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST_EXACT)
    edges = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    picture.imshow(figures.overlay(edges), extent=extent)
    picture.set_title(f"{result.values['count'].value} particles")

    median = result.values["d50"]
    histogram.set(xlabel=f"equivalent diameter ({median.unit})", ylabel="particles")
    bins = int(np.clip(math.sqrt(result.rows) * 1.5, 8, 60))
    diameters = result.table[f"eq_diameter_{median.unit}"]
    histogram.hist(diameters, bins, color=figures.SECOND, edgecolor="white")
    histogram.yaxis.get_major_locator().set_params(integer=True)
    if median.ci95:
        histogram.axvspan(*median.ci95, color=figures.ACCENT, alpha=0.2, linewidth=0)
        histogram.axvline(median.value, color=figures.ACCENT)
        interval = "{:.4g} to {:.4g}".format(*median.ci95)
        histogram.set_title(f"d50 {median.value:.4g} {median.unit} (95 %: {interval})")
