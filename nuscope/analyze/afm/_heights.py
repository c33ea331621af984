"""What the operations on height maps share."""

from typing import TYPE_CHECKING

import numpy as np

from nuscope.analyze import checks, figures
from nuscope.model.dataset import Axis, Dataset
from nuscope.model.errors import Declined

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEAST_SIDE_PX = 16
_MOST_SPAN = 1e14  # beyond it, powers leave single precision


def is_height(signal: Dataset) -> bool:
    return signal.unit == "nm"


def heights_of(scan: Dataset) -> np.ndarray:
    values = scan.array
    checks.require_side(values, _LEAST_SIDE_PX, "show a surface")
    checks.require_finite(values)
    span = float(values.max()) - float(values.min())
    if not span:
        raise Declined(f"Every value of {scan.name!r} is the same.", "Choose another signal.")
    if span > _MOST_SPAN:
        raise Declined(f"The values span {span:.1g}.", "Rescale them to a usual range.")
    return values.astype(float)


def unit_warnings(scan: Dataset) -> list[str]:
    if is_height(scan):
        return []
    return [f"The values of {scan.name!r} are not heights in nm; sizes are in their own unit."]


def reduced(scan: Dataset) -> Dataset:
    """A copy for the figure, in its own unit, with whole rows so that their faults show."""
    step = -(-max(scan.shape) // 512)
    axes = [Axis(a.name, -(-a.size // step), a.scale * step, a.unit) for a in scan.axes]
    return scan.derive(scan.array[::step, ::step].astype(np.float32), axes, unit=scan.unit)


def show_heights(axes: "Axes", scan: Dataset, title: str) -> None:
    drawn = figures.show_image(axes, scan, cmap="afmhot")
    axes.figure.colorbar(drawn, ax=axes, label=scan.unit or "", shrink=0.85)
    axes.set_title(title)
