"""The operation `particles`."""

import math
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np

from nuscope.analyze import checks, figures
from nuscope.analyze.kernels.intervals import poisson_interval
from nuscope.analyze.operation import Param, operation
from nuscope.analyze.sizing._population import Population
from nuscope.analyze.sizing._regions import find_regions
from nuscope.model.dataset import Dataset, spacing
from nuscope.model.errors import Declined, InvalidArgument, MissingInput
from nuscope.model.result import Result, Value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from nuscope.analyze.sizing.kernels.segmentation import Segmentation

_LEAST_SIDE_PX = {2: 16, 3: 5}
_MOST_ANISOTROPY = 16
_MOST_VOXELS = 1 << 29
_RELIABLE = 0.85
_NEGLIGIBLE = 0.05  # of the particles
_UNITLESS = ("aspect_ratio", "circularity", "solidity", "mean_intensity")

Measured = tuple[Population, np.ndarray, dict[str, np.ndarray]]


@operation("image", "volume", "stack", streams=True)
def particles(
    data: Dataset,
    method: Annotated[
        Literal["auto", "half_height", "network", "labels", "otsu"],
        Param(
            "auto takes half_height for plain images, a trained network for others, and labels "
            "for a mask or label image; otsu uses one global threshold."
        ),
    ] = "auto",
    dark: Annotated[
        bool | None, Param("Whether particles are darker than their ground; found if not given.")
    ] = None,
    min_area_nm2: Annotated[
        float | None, Param("Leave out smaller particles.", "nm2", ge=0)
    ] = None,
    exclude_border: Annotated[bool, Param("Leave out particles cut by the image's edge.")] = True,
    separate: Annotated[bool, Param("Part particles that touch.")] = True,
    min_volume_nm3: Annotated[
        float | None, Param("Leave out smaller particles of a volume.", "nm3", ge=0)
    ] = None,
    phase: Annotated[int | None, Param("Of segmented data: the particles' label.")] = None,
) -> Result:
    """Find particles in an image, a volume or a mask, and measure their sizes and shapes.

    Particles were outlined at half their height above the background and parted at their necks. In
    images that this did not plainly explain, a small network trained on simulated micrographs found
    them. With the methods auto and network, the outlines of an image were then moved to the edge of
    the blurred disc or sphere that best fitted the grey levels across them. The ground between them
    was then searched for a fainter population. Size quantiles are by number, of the equivalent
    diameters of whole particles, with Miles–Lantuéjoul weights for those lost at the border.
    Intervals cover sampling and the outline, but not the error of the pixel size or particles that
    were missed.
    """
    step, unit = spacing(data.axes)
    _check_size(data, step, unit)
    data, flat = data.derive(data.array), len(step) == 2
    checks.require_finite(data.array)
    least_pixels = _least_size(flat, unit, min_area_nm2, min_volume_nm3) / math.prod(step)
    found = find_regions(data, step, method, dark, separate, phase)
    measure = _measure_image if flat else _measure_volume
    population, labels, measures = measure(
        found.labels, data.array, step, least_pixels, exclude_border
    )

    count, diameters = population.count, measures["eq_diameter"][population.whole[population.kept]]
    values = {"count": Value(count, None, poisson_interval(count))}
    pixel = math.prod(step) ** (1 / len(step))
    values |= population.sizes(diameters, unit, pixel, found.outline_error)
    fraction = population.fraction(found.outline_error)
    values["area_fraction" if flat else "volume_fraction"] = fraction
    values["count_corrected"] = population.corrected_count()
    values["reliability"] = Value(found.reliability)
    suffixes = {"area": f"_{unit}2", "volume": f"_{unit}3", "orientation": "_deg"}
    suffixes |= dict.fromkeys(_UNITLESS, "")
    table = {"label": np.arange(1, count + 1)}
    table |= {name + suffixes.get(name, f"_{unit}"): column for name, column in measures.items()}
    return Result(
        values,
        table,
        data.derive(
            labels.astype(np.uint16 if count < 2**16 else np.int32, copy=False), name="labels"
        ),
        _warnings(found, population, diameters / max(step), unit),
        {"backdrop": figures.backdrop(data, 800)},
    )


def _measure_image(
    labels: np.ndarray, image: np.ndarray, step: tuple[float, ...], least: float, whole_only: bool
) -> Measured:
    from nuscope.analyze.sizing.kernels.shapes import Runs, measure

    runs = Runs.of(labels)
    count = int(runs.label.max(initial=0)) + 1
    area, box = np.bincount(runs.label, runs.length, count), runs.bounds(count)
    chosen = Population.of(area, box[:2], box[2:], image.shape, least, whole_only)
    return chosen, *measure(runs.renumbered(chosen.new_labels), chosen.count, image, step)


def _measure_volume(
    labels: np.ndarray, volume: np.ndarray, step: tuple[float, ...], least: float, whole_only: bool
) -> Measured:
    from nuscope.analyze.sizing.kernels.volumes import bounds, measure_volume

    chosen = Population.of(*bounds(labels), volume.shape, least, whole_only)
    new_labels = chosen.new_labels
    for layer in labels:
        layer[:] = new_labels[layer]
    return chosen, labels, measure_volume(labels, volume, step)


def _check_size(data: Dataset, step: tuple[float, ...], unit: str) -> None:
    if len(step) == 3 and data.axes[0].unit == "s":
        raise Declined(
            f"{data.name!r} is a time series, not a volume.",
            "Take one frame with `crop` (frames=[0, 1]), or the aligned sum with `drift`.",
        )
    if len(step) == 3 and unit == "px" and data.axes[-1].unit == "nm":
        raise MissingInput(
            f"{data.name!r} has a pixel size but no slice thickness.",
            "What is the slice thickness? Set it with `calibrate`. Of a time series, take one "
            "frame with `crop` (frames=[0, 1]).",
            ["slice_thickness_nm"],
        )
    least = _LEAST_SIDE_PX[len(step)]
    if min(data.shape) < least or max(step) > _MOST_ANISOTROPY * min(step):
        raise Declined(
            f"{data.shape} pixels of {step} {unit} cannot show particles' shapes.",
            f"Give at least {least} pixels a side, of roughly equal sides.",
        )
    if data.data.size > _MOST_VOXELS:
        raise Declined(
            f"{data.data.size:,} voxels are more than the limit of {_MOST_VOXELS:,}.",
            "Use `bin` or `crop` first.",
        )


def _least_size(flat: bool, unit: str, area: float | None, volume: float | None) -> float:
    name, least, misplaced = (
        ("min_area_nm2", area, volume) if flat else ("min_volume_nm3", volume, area)
    )
    if misplaced:
        raise InvalidArgument("That least size is of the wrong dimension.", f"Give {name}.")
    if least:
        checks.require_pixel_size(unit, name)
    return least or 0.0


def _warnings(
    found: "Segmentation", population: Population, diameters_px: np.ndarray, unit: str
) -> list[str]:
    whole, some = len(diameters_px), population.real.any()
    counted = "particle was" if whole == 1 else "particles were"
    doubts = {
        "The image has no pixel size, so sizes are in pixels; `calibrate` sets one.": unit == "px",
        "No particles stand out from the background.": not some,
        "The segmentation is unreliable: particles may be missed, split or false. Check the "
        "outlines in the figure.": found.reliability is not None and found.reliability < _RELIABLE,
        f"At least {found.missed} faint blobs between the particles could not be outlined. If they "
        "are particles, the count is too low and the sizes too large; use more dose or "
        "magnification.": found.missed > _NEGLIGIBLE * population.real.sum(),
        f"Only {whole} whole {counted} measured, too few for firm quantiles.": some and whole < 30,
        "The particles are under 6 pixels wide; magnify more for good sizes.": whole
        and np.median(diameters_px) < 6,
        "The particles hardly stand out from the noise; check the outlines in the figure.": some
        and (found.clarity or math.inf) < 6,
    }
    return checks.that_hold(doubts)


@particles.figure
def _draw(figure: "Figure", result: Result) -> None:
    import cv2

    assert result.data is not None
    picture, histogram = figure.subplots(1, 2, width_ratios=(3, 2))
    backdrop = result.extras["backdrop"]
    extent = figures.show_backdrop(picture, backdrop).get_extent()
    labels = figures.plane_of(result.data).array.astype(np.float32)
    zoom = 1000 / max(labels.shape)
    labels = cv2.resize(labels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST_EXACT)
    edges = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    picture.imshow(figures.overlay(edges), extent=extent)
    picture.set_title(f"{result.rows} particle{'s' * (result.rows != 1)}")

    median = result.values["d50"]
    histogram.set(xlabel=f"equivalent diameter ({median.unit})", ylabel="particles")
    bins = int(np.clip(math.sqrt(result.rows) * 1.5, 8, 60))
    diameters = result.table[f"eq_diameter_{median.unit}"]
    span = (0.97 * diameters.min(), 1.03 * diameters.max()) if result.rows else None
    histogram.hist(diameters, bins, range=span, color=figures.SECOND, edgecolor="white")
    histogram.yaxis.get_major_locator().set_params(integer=True)
    if median.ci95:
        histogram.axvspan(*median.ci95, color=figures.ACCENT, alpha=0.2, linewidth=0)
        histogram.axvline(median.value, color=figures.ACCENT)
        interval = "{:.4g} to {:.4g}".format(*median.ci95)
        histogram.set_title(f"d50 {median.value:.4g} {median.unit} (95 %: {interval})")
