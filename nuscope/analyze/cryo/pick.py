"""The operation `pick`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import numpy as np

from nuscope.analyze import figures
from nuscope.analyze.cryo import _inputs, _star
from nuscope.analyze.operation import Param, operation
from nuscope.model.dataset import Dataset
from nuscope.model.errors import Declined, InvalidArgument
from nuscope.model.result import Result, Value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEAST_DIAMETER_PX, _LEAST_DIAMETERS_ACROSS = 5, 3
_WEAK_SCORE = 5.0
_LEAST_COUNTS = 0.5


@operation("image", needs="length")
def pick(
    micrograph: Dataset,
    diameter_nm: Annotated[float, Param("The particles' diameter.", "nm", gt=0)],
    dark: Annotated[
        bool | None, Param("Whether particles are darker than the ice; by default detected.")
    ] = None,
    threshold: Annotated[
        float | None, Param("The least score, in σ of the noise; by default chosen.", gt=0)
    ] = None,
) -> Result:
    """Find particles in a cryo-EM micrograph, with no template, away from carbon and dirt.

    Maxima of a blob filter of the particles' size were scored against the noise between them.
    The first picks set the weights of mass, outline and texture for a second search.
    Wide areas of another level or texture, ridges, and blobs far stronger than the typical
    particle were left out.
    """
    from nuscope.analyze.cryo.kernels.picking import find_particles

    pixel_nm = _inputs.pixel_nm(micrograph)
    diameter_px = diameter_nm / pixel_nm
    if not _LEAST_DIAMETER_PX <= diameter_px <= min(micrograph.shape) / _LEAST_DIAMETERS_ACROSS:
        raise InvalidArgument(
            f"{diameter_nm:g} nm is {diameter_px:.3g} pixels, in an image of {micrograph.shape}.",
            f"A particle must span from {_LEAST_DIAMETER_PX} pixels to a third of the image. "
            "Check the pixel size, and that the diameter is in nm and not in Å.",
        )
    image = _inputs.real_values(micrograph.array)
    _require_counts(image[::4, ::4])
    picks = find_particles(image, diameter_px, dark, threshold)

    y, x = picks.places.T
    values = {
        "count": Value(len(x)),
        "dark": Value(picks.dark if len(x) else dark),
        "threshold": Value(picks.threshold),
        "avoided_fraction": Value(picks.avoided.mean()),
    }
    table = {
        "x_nm": x * pixel_nm,
        "y_nm": y * pixel_nm,
        "score": picks.scores,
        "x_px": x,
        "y_px": y,
    }
    warnings = []
    if not len(x):
        warnings.append("Nothing of that size stands out from the noise.")
    elif len(x) < 5 or np.median(picks.scores) < _WEAK_SCORE:
        warnings.append("The picks are few or faint: some may be noise, and particles be missed.")
    coarse = [
        replace(a, size=size, scale=a.scale * picks.binning)
        for a, size in zip(micrograph.axes, picks.avoided.shape, strict=True)
    ]
    extras = {
        "backdrop": figures.backdrop(micrograph, max(picks.avoided.shape)),
        "avoided": micrograph.derive(picks.avoided, coarse, name="avoided"),
    }
    # Rounded here, since RELION would round down.
    columns = {"rlnCoordinateX": np.rint(x), "rlnCoordinateY": np.rint(y)}
    columns["rlnAutopickFigureOfMerit"] = picks.scores
    star = {"coordinates.star": _star.star_text(coordinates=columns)}
    return Result(values, table, None, warnings, extras, star)


def _require_counts(sample: np.ndarray) -> None:
    """Single electrons cluster by chance far more often than Gaussian noise would."""
    if sample.min() == 0 < sample.mean() < _LEAST_COUNTS and not np.any(sample % 1):
        raise Declined(
            f"The image has only {sample.mean():.2g} counts a pixel.",
            "Sum the movie's frames with `motion_correct` first.",
        )


@pick.figure
def _draw(figure: "Figure", result: Result) -> None:
    from matplotlib.collections import EllipseCollection

    picture, plot = figure.subplots(1, 2, width_ratios=(1.2, 1))
    backdrop, diameter = result.extras["backdrop"], result.params["diameter_nm"]
    drawn = figures.show_image(picture, backdrop)
    shade = figures.overlay(result.extras["avoided"].array, figures.SECOND)
    left, right, bottom, top = drawn.get_extent()
    picture.imshow(shade, extent=(left, right, bottom, top), alpha=0.35)
    places = np.c_[result.table["x_nm"] + left, result.table["y_nm"] + top]
    look = {"facecolors": "none", "edgecolors": figures.ACCENT, "linewidths": 0.8, "units": "xy"}
    picture.add_collection(
        EllipseCollection(
            diameter, diameter, 0, offsets=places, offset_transform=picture.transData, **look
        )
    )
    picture.set_title(f"{result.rows} particles; shaded areas were avoided")
    plot.hist(result.table["score"], 25, color=figures.ACCENT)
    plot.axvline(result.values["threshold"].value, color=figures.MUTED, linestyle=":")
    plot.set(xlabel="score (σ of the noise)", ylabel="particles")
