"""The operation `motion_correct`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import numpy as np

from nuscope.analyze import checks, figures
from nuscope.analyze.columns import shift_columns
from nuscope.analyze.cryo import _inputs
from nuscope.analyze.kernels.intervals import Z95
from nuscope.analyze.operation import Input, Param, operation
from nuscope.model.dataset import Dataset
from nuscope.model.errors import Declined, InvalidArgument
from nuscope.model.result import Result, Value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEAST_SIDE_PX = 32
_LEAST_STRENGTH = 6.0
_MOST_STEP = 0.15  # of the field, from one frame to the next


@operation("stack", "volume", needs="length", streams=True)
def motion_correct(
    movie: Dataset,
    frame_dose_per_a2: Annotated[
        float | None, Param("Exposure of one frame in e/Å², for dose weighting.", gt=0, le=100)
    ] = None,
    voltage_kv: _inputs.Voltage = None,
    gain: Annotated[Input | None, Param("A gain reference, to multiply each frame by.")] = None,
) -> Result:
    """Align the frames of a cryo-EM movie and sum them, weighted by dose.

    Hot pixels were replaced. Each whole frame was cross-correlated with the mean of the others
    and shifted in Fourier space. With a dose, frames were weighted at each frequency by the
    critical exposure of Grant and Grigorieff (2015).
    """
    from nuscope.analyze.cryo.kernels import movies

    pixel_nm, count = _inputs.pixel_nm(movie), movie.shape[0]
    _check(movie, gain)
    dose, metadata = None, movie.metadata
    if frame_dose_per_a2 is not None:
        voltage_kv = voltage_kv or metadata.voltage_kv
        (voltage_kv,) = checks.require_settings("Dose weighting", voltage_kv=voltage_kv)
        dose = frame_dose_per_a2, voltage_kv
    frames = movies.Movie(movie.data, None if gain is None else gain.array.astype(np.float32))
    frames = movies.without_hot_pixels(frames, _inputs.real_values(frames.total()))
    found = movies.track_movie(frames, pixel_nm)
    shifts, lost = _bridged(found.shifts, found.strengths < _LEAST_STRENGTH, movie.shape[1:])
    total = movies.aligned_sum(frames, shifts, pixel_nm, dose)

    shifts, errors = shifts * pixel_nm, np.where(lost[:, None], np.nan, found.errors * pixel_nm)
    from_first = Z95 * np.hypot(errors, errors[~lost][0])
    from_first[0] = 0
    values = {
        "total_shift": Value.length(np.hypot(*shifts[-1]), from_first[-1].max() / Z95, "nm"),
        "path_length": Value(np.hypot(*np.diff(shifts, axis=0).T).sum(), "nm"),
        "dose": Value(dose[0] * count if dose else None, "e/Å2"),
        "hot_pixels": Value(len(frames.hot[0])),
    }
    table = {"frame": np.arange(count)} | shift_columns(shifts, "nm", from_first)
    warnings = [] if dose else ["The sum is not dose-weighted: give frame_dose_per_a2 for that."]
    if lost.any():
        warnings.append(f"{lost.sum()} frames match no other, and follow their neighbours.")
    summed = movie.derive(total, movie.axes[1:], name="micrograph", unit=movie.unit)
    summed.metadata = replace(metadata, voltage_kv=voltage_kv or metadata.voltage_kv)
    return Result(values, table, summed, warnings)


def _check(movie: Dataset, gain: Dataset | None) -> None:
    checks.require_side(movie.data, _LEAST_SIDE_PX, "align")
    _inputs.real_values(np.asarray(movie.data[0]))
    if movie.shape[0] < 2:
        raise Declined("The movie has one frame.", "Use it as a micrograph.")
    if gain is not None and gain.shape != movie.shape[1:]:
        raise InvalidArgument(
            f"The gain has the shape {gain.shape}, and the frames {movie.shape[1:]}.",
            "Give a gain reference of the frames' size and orientation.",
        )


def _bridged(
    shifts: np.ndarray, lost: np.ndarray, shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Shifts from the first frame, with those of frames that did not match interpolated."""
    steps = np.abs(np.diff(shifts[~lost], axis=0))
    if lost.mean() > 0.25 or (steps > _MOST_STEP * np.array(shape)).any():
        raise Declined(
            "The frames share too little signal to be aligned.",
            "Give the frames of one exposure; if they are very faint, sum them in groups.",
        )
    frames = np.arange(len(shifts))
    filled = np.column_stack([np.interp(frames, frames[~lost], by[~lost]) for by in shifts.T])
    return filled - filled[0], lost


@motion_correct.figure
def _draw(figure: "Figure", result: Result) -> None:
    assert result.data is not None
    picture, plot = figure.subplots(1, 2)
    figures.show_image(picture, figures.backdrop(result.data, 512))
    picture.set_title("aligned sum")
    x, y = (10 * result.table[f"shift_{axis}_nm"] for axis in "xy")
    plot.plot(x, y, color=figures.MUTED, zorder=0)
    figure.colorbar(plot.scatter(x, y, c=result.table["frame"]), label="frame")
    plot.set(xlabel="x (Å)", ylabel="y (Å)", title="path of the specimen")
    plot.set_aspect("equal", adjustable="datalim")
    plot.invert_yaxis()
