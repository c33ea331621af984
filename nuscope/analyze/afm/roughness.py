"""The operation `roughness`."""

from typing import TYPE_CHECKING

from nuscope.analyze import figures
from nuscope.analyze.afm._heights import heights_of, is_height, reduced, show_heights, unit_warnings
from nuscope.analyze.operation import operation
from nuscope.model.dataset import Dataset
from nuscope.model.result import Result, Value

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@operation("image", prefers=is_height)
def roughness(scan: Dataset) -> Result:
    """Measure a height map's roughness (Sa, Sq, Sz, Ssk, Sku) and the height of its step.

    The height parameters of ISO 25178-2 were taken about the mean of the data as given, with no
    further levelling or filter, so the scan's size and its pixel are the cut-offs. Intervals are
    from a jackknife over 16 tiles. The step height is the distance between two flat levels.
    """
    from nuscope.analyze.afm.kernels.diagnosis import sure_faults
    from nuscope.analyze.afm.kernels.texture import height_parameters, step_height

    heights = heights_of(scan)
    estimates = height_parameters(heights)
    if step := step_height(heights):
        estimates["step_height"] = step
    values = {
        name: Value.within(value, half, None if name in ("ssk", "sku") else scan.unit)
        for name, (value, half) in estimates.items()
    }
    values["sz"] = Value(heights.max() - heights.min(), scan.unit)
    values.setdefault("step_height", Value(None, scan.unit))
    warnings = unit_warnings(scan)
    if faults := sure_faults(heights):
        warnings.append(
            f"These numbers include the scan's {', '.join(faults)}; run afm_level first."
        )
    return Result(values, warnings=warnings, extras={"scan": reduced(scan)})


@roughness.figure
def _draw(figure: "Figure", result: Result) -> None:
    scan = result.extras["scan"]
    picture, histogram = figure.subplots(1, 2)
    show_heights(picture, scan, scan.name)
    histogram.hist(scan.array.ravel(), 120, color=figures.SECOND)
    title = ", ".join(f"{n.title()} {result.values[n].value:.3g}" for n in ("sa", "sq", "sz"))
    histogram.set(xlabel=f"height ({scan.unit or 'own unit'})", ylabel="pixels", title=title)
