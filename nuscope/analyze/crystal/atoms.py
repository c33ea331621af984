"""The operation `atoms`."""

import math
from typing import TYPE_CHECKING, Annotated

import numpy as np

from nuscope.analyze import checks, figures
from nuscope.analyze.crystal import _inputs
from nuscope.analyze.kernels.intervals import Z95
from nuscope.analyze.operation import Param, operation
from nuscope.model.dataset import Axis, Dataset
from nuscope.model.errors import Declined, InvalidArgument
from nuscope.model.result import Result, Value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from nuscope.analyze.crystal.kernels.columns import Fit

_WIDEST_NM = 0.4


@operation("image")
def atoms(
    image: Dataset,
    dark: Annotated[bool, Param("Whether columns are dark, as in bright-field images.")] = False,
    sigma_nm: Annotated[
        float | None,
        Param("A first guess of a column's Gaussian width; found if not given.", "nm", gt=0),
    ] = None,
) -> Result:
    """Locate atom columns, and measure their strengths.

    Columns were found by a matched filter and fitted all together, on the unsmoothed image, as
    Gaussians of one shared width on a smooth background, with weights for counting noise. Columns
    left in the residual were added, and those that were not significant dropped. A strength is a
    column's integral above the background, in the image's values summed over pixels.
    """
    from nuscope.analyze.crystal.kernels.columns import column_width, find_columns
    from nuscope.analyze.kernels.fourier import power_spectrum

    values, (step, unit) = _inputs.cleaned(image.array), _inputs.pixel_size(image)
    span = float(values.max()) - float(values.min())
    values = ((values.astype(float) - values.min()) / span).astype(np.float32)
    values = 1 - values if dark else values
    power, pixel = power_spectrum(values), math.sqrt(step.prod())
    width = _given_width(sigma_nm, pixel, unit, values.shape) if sigma_nm else column_width(power)
    skew = _skew(values, power, width) if width else None
    fit = find_columns(values, width, step[0] / step[1]) if width and skew is not None else None
    at = fit.columns.at if fit else np.zeros((0, 2))
    inside = np.all((at > -0.5) & (at < np.array(values.shape) - 0.5), axis=1)
    if fit is None or skew is None or not np.any(inside):
        raise Declined(
            "No atom columns stand out from the noise.",
            "Give an atomic-resolution image; set dark=true if its columns are dark.",
        )

    table = _table(fit, inside, step, unit, span)
    sigma = fit.columns.width[1] * step[1]
    snr = Z95 * table["strength"] / table["strength_ci95"]
    precision = np.median(np.r_[table[f"y_ci95_{unit}"], table[f"x_ci95_{unit}"]]) / Z95
    measured = {
        "count": Value(len(table["strength"])),
        "sigma": Value.normal(sigma, fit.width_error * step[1] * max(fit.misfit, 1), unit),
        "precision": Value(precision, unit),
    }
    doubts = {
        _inputs.UNCALIBRATED: unit == "px",
        "Holes stand out more than peaks do. If the columns are the other way round, "
        f"set dark={str(not dark).lower()}.": skew < -0.3,
        "The image differs from round Gaussians of one width by more than its noise. The intervals "
        "were widened for that, but leave out scan distortion.": fit.misfit > 1.5,
        "These features are too wide to be atom columns; check the scale.": unit == "nm"
        and sigma > _WIDEST_NM,
        "The weakest columns are barely seen, so some may be missed.": np.percentile(snr, 5) < 5.5,
    }
    return Result(
        measured,
        table,
        warnings=checks.that_hold(doubts),
        extras={
            "backdrop": figures.backdrop(image.derive(image.array, _from_zero(image, step, unit)))
        },
    )


def _from_zero(image: Dataset, step: np.ndarray, unit: str) -> list[Axis]:
    return [
        Axis(name, size, scale, None if unit == "px" else unit)
        for name, size, scale in zip("yx", image.shape, step, strict=True)
    ]


def _given_width(sigma_nm: float, pixel: float, unit: str, shape: tuple[int, ...]) -> float:
    checks.require_pixel_size(unit, "sigma_nm")
    if not 0.5 <= sigma_nm / pixel <= min(shape) / 8:
        raise InvalidArgument(
            f"sigma_nm is {sigma_nm / pixel:.3g} pixels.",
            "Give a width from half a pixel to an eighth of the image, or leave it out.",
        )
    return sigma_nm / pixel


def _skew(values: np.ndarray, power: np.ndarray, width: float) -> float | None:
    """The skewness of blobs of that width; None for blurred noise: no skew, and no lattice."""
    from nuscope.analyze.crystal.kernels.columns import blob_response
    from nuscope.analyze.crystal.kernels.reflections import find_peaks

    response = blob_response(values, np.full(2, width))
    response -= response.mean()
    skew = float(np.mean(response * response * response) / (response.std() ** 3 + 1e-30))
    chance = 5 * width / math.sqrt(values.size)
    return skew if skew > max(0.25, 4 * chance) or len(find_peaks(power)) >= 2 else None


def _table(
    fit: "Fit", inside: np.ndarray, step: np.ndarray, unit: str, span: float
) -> dict[str, np.ndarray]:
    rows = np.flatnonzero(inside)[np.lexsort(fit.columns.at[inside].T[::-1])]
    (y, x), reach = (fit.columns.at[rows] * step).T, Z95 * max(fit.misfit, 1) * fit.errors[rows]
    return {
        f"y_{unit}": y,
        f"x_{unit}": x,
        "strength": fit.columns.strength[rows] * span,
        f"y_ci95_{unit}": reach[:, 1] * step[0],
        f"x_ci95_{unit}": reach[:, 2] * step[1],
        "strength_ci95": reach[:, 0] * span,
    }


@atoms.figure
def _draw(figure: "Figure", result: Result) -> None:
    picture, histogram = figure.subplots(1, 2, width_ratios=(3, 2))
    unit, strength = result.values["sigma"].unit, result.table["strength"]
    figures.show_backdrop(picture, result.extras["backdrop"])
    size = min(30, 4000 / result.rows)
    picture.scatter(
        result.table[f"x_{unit}"], result.table[f"y_{unit}"], size, figures.ACCENT, linewidths=0
    )
    picture.set_title(
        f"{result.rows} columns, each to ± {result.values['precision'].value:.2g} {unit}"
    )
    histogram.hist(
        strength, int(np.clip(math.sqrt(result.rows) * 1.5, 8, 60)), color=figures.SECOND
    )
    histogram.set(xlabel="strength", ylabel="columns")
