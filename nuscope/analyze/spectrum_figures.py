"""What the figures of EELS and EDS share: a fit, a row of maps, and amounts of elements."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from nuscope.analyze import figures
from nuscope.model.dataset import Dataset
from nuscope.model.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_MAPS_DRAWN = 8


def draw_fit(
    axes: "Axes", result: Result, labels: Iterable[tuple[float, str]], reach_ev: float
) -> None:
    """The spectrum with its fit and background, and labels above its top near energies."""
    spectrum = result.extras["spectrum"]
    figures.show_curve(axes, spectrum, label="measured")
    for name, colour in (("fit", figures.ACCENT), ("background", figures.SECOND)):
        if name in result.extras:
            figures.show_curve(axes, result.extras[name], color=colour, label=name)
    energies = spectrum.axes[0].positions()
    for energy, text in labels:
        near = np.abs(energies - energy) <= max(reach_ev, spectrum.axes[0].scale)
        if near.any():
            place = (energy, spectrum.array[near].max())
            look = {"ha": "center", "rotation": 90, "fontsize": 9}
            axes.annotate(text, place, (0, 5), textcoords="offset points", **look)
    axes.margins(x=0, y=0.15)
    axes.legend(frameon=False, loc="upper right")


def with_maps(figure: "Figure", maps: Sequence[Dataset]) -> "Figure":
    """Draw maps in a row at the bottom, and give what is left of the figure."""
    if not maps:
        return figure
    figure.set_figheight(7.5)
    top, bottom = figure.subfigures(2, 1, height_ratios=(3, 2))
    shown = maps[:_MOST_MAPS_DRAWN]
    for axes, each in zip(bottom.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        if len(each.axes) == 1:
            figures.show_curve(axes, each)
        else:
            drawn = figures.show_image(axes, each, cmap="magma")
            bottom.colorbar(drawn, ax=axes, location="bottom", shrink=0.8, label=each.unit)
        axes.set_title(each.name.removeprefix("map_"))
    return top


def maps_in(result: Result) -> list[Dataset]:
    return [each for name, each in result.extras.items() if name.startswith("map_")]


def draw_amounts(axes: "Axes", result: Result, column: str) -> None:
    """A bar for each element, with its interval."""
    values, low, high = (result.table[column + end] for end in ("", "_low", "_high"))
    reach = np.maximum([values - low, high - values], 0)
    bars = axes.barh(result.table["element"], values, xerr=reach, color=figures.SECOND)
    axes.bar_label(bars, fmt="%.3g", padding=3)
    axes.set(xlabel=column.replace("_percent", " %"), xlim=(0, 1.25 * high.max()))
    axes.invert_yaxis()
