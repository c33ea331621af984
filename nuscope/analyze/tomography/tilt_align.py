"""The operation `tilt_align`."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import numpy as np

from nuscope.analyze import checks, figures
from nuscope.analyze.columns import shift_columns
from nuscope.analyze.operation import Param, operation
from nuscope.analyze.tomography import _tilts
from nuscope.model.dataset import Axis, Dataset, spacing
from nuscope.model.errors import Declined
from nuscope.model.result import Result, Value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from nuscope.analyze.tomography.kernels.tilt_frames import Pose

_LEAST_SIDE_PX = 24
_MOST_TILTS = 361
_LEAST_EXPLAINED, _WELL_EXPLAINED = 0.25, 0.7
_LEVER = 0.1  # of the image: how far off its middle a slab's features lie on balance
_MOST_AXIS_ERROR_DEG = 2.0  # beyond it, the error is itself unreliable
_FEW_BANDS = 1.15  # Student's factor over the normal one, as the error is itself estimated
_AXIS_FLOOR_DEG = 0.05  # the standard error that remains on simulations without noise


@operation(*_tilts.KINDS)
def tilt_align(
    series: Dataset,
    tilt_angles_deg: _tilts.Angles = None,
    axis_angle_deg: Annotated[
        float | None,
        Param("The tilt axis, from the image's +y toward +x; found if not given.", "deg"),
    ] = None,
    axis_hint_deg: Annotated[
        float, Param("Roughly where the axis points: the opposite end mirrors the volume.", "deg")
    ] = 0.0,
    contrast: _tilts.Contrast = "auto",
) -> Result:
    """Align a tilt series without fiducials, and find its tilt axis.

    After cross-correlation of neighbours, all shifts were fitted at once by the likelihood that
    one specimen explains every projection. For an isolated object, errors that vary slowly with
    tilt were corrected by its centres of mass, and the axis was found from the moments of its
    slices. A slab's axis was found from how it foreshortens, and from the tracks of its features
    where it has distinct ones. Shifts are in the recorded images, and are the smallest that fit,
    since the specimen's own position is free. Their intervals are from how bands of slices
    disagree. A tilt's confidence falls below 1 where the other tilts predict it badly. The images
    were interpolated once, with the axis along y.
    """
    from nuscope.analyze.tomography.kernels.tilt_alignment import align, facing, shift_half_widths

    angles, pixel = _tilts.angles_of(series, tilt_angles_deg), _tilts.pixel_axis(series)
    images, warnings = _tilts.line_integrals(series, np.radians(angles), contrast)
    if min(images.shape[1:]) < _LEAST_SIDE_PX or len(images) > _MOST_TILTS or not np.ptp(images):
        raise Declined(
            f"A series of the shape {images.shape} is blank, too small or too long to align.",
            f"Give up to {_MOST_TILTS} images of at least {_LEAST_SIDE_PX} pixels a side.",
        )
    order = np.argsort(angles, kind="stable")
    known = None if axis_angle_deg is None else math.radians(axis_angle_deg)
    fit, field = align(images[order], np.radians(angles[order]), known)
    if not fit.explained > _LEAST_EXPLAINED:
        raise Declined(
            "The images do not fit together as projections of one specimen.",
            "Check their order and their angles, or `bin` them if they are very noisy.",
        )
    if known is None and math.degrees(fit.axis_error) > _MOST_AXIS_ERROR_DEG:
        raise Declined(
            "The images show too little of the specimen to fix the tilt axis.",
            "Give axis_angle_deg, or record finer tilt steps or a field with more features.",
        )
    back = np.argsort(order)
    pose, confidence = replace(fit.pose, shifts=fit.pose.shifts[back]), fit.confidence[back]
    lever = 0 if field.isolated or known is not None else _LEVER * min(images.shape[1:])
    half_widths = shift_half_widths(fit, np.radians(angles[order]), lever)[back]
    axis = Value(axis_angle_deg, "deg")
    if known is None:
        pose = facing(pose, math.radians(axis_hint_deg))
        error = math.hypot(_FEW_BANDS * math.degrees(fit.axis_error), _AXIS_FLOOR_DEG)
        axis = Value.normal(math.degrees(pose.axis), error, "deg")
        warnings += _axis_doubts(axis.value - axis_hint_deg, error)
    if fit.explained < _WELL_EXPLAINED:
        warnings.append("The tilts predict each other poorly, so the shifts are uncertain.")
    if (confidence < 0.5).any():
        doubted = ", ".join(f"{angle:g}°" for angle in angles[confidence < 0.5])
        warnings.append(f"The images at {doubted} fit badly; `reconstruct` weighs them down.")

    values = _aligned(images, pose, field.isolated)
    plane = [
        replace(pixel, name=n, size=size, offset=0)
        for n, size in zip("yx", values.shape[1:], strict=True)
    ]
    aligned = series.derive(values, (Axis.listed("tilt", angles, "deg"), *plane), name="aligned")
    aligned.vendor = {_tilts.CONFIDENCE: confidence.tolist()}
    step, unit = spacing(plane)
    table = {"tilt_deg": angles} | shift_columns(pose.shifts * step, unit, half_widths * step)
    measured = {
        "axis_angle": axis,
        "specimen": Value("isolated" if field.isolated else "slab"),
        "explained": Value(fit.explained),
    }
    return Result(measured, table | {"confidence": confidence}, aligned, warnings)


def _aligned(images: np.ndarray, pose: "Pose", isolated: bool) -> np.ndarray:
    import cv2

    from nuscope.analyze.tomography.kernels.tilt_field import edge_levels
    from nuscope.analyze.tomography.kernels.tilt_frames import centred, straightened

    if isolated:
        images = images - edge_levels(images)[0][:, None, None]
    upright = abs(math.cos(pose.axis)) > abs(math.sin(pose.axis))
    rows, columns = images.shape[1:] if upright else images.shape[:0:-1]
    return straightened(images, pose, centred(rows), centred(columns), cv2.INTER_LANCZOS4)


def _axis_doubts(from_hint_deg: float, error_deg: float) -> list[str]:
    doubts = {
        "The axis lies far from axis_hint_deg, so the volume may be a mirror image: projections "
        "cannot tell the axis's two ends apart.": abs(from_hint_deg) > 60,
        "The specimen fixes the axis poorly; give axis_angle_deg if you know it.": error_deg > 0.5,
    }
    return checks.that_hold(doubts)


@tilt_align.figure
def _draw(figure: "Figure", result: Result) -> None:
    assert result.data is not None
    picture, sinogram, shifts = figure.subplots(1, 3)
    figures.show_image(picture, result.data)
    picture.set_title(f"axis at {result.values['axis_angle'].value:.2f}°, turned upright")
    order = np.argsort(result.table["tilt_deg"])
    angles, images = result.table["tilt_deg"][order], result.data.array
    row = int(np.argmax(images[len(images) // 2].std(axis=1)))
    sinogram.pcolormesh(np.arange(images.shape[2]), angles, images[order, row], cmap="gray")
    sinogram.set(xlabel="x (px)", ylabel="tilt (deg)", title=f"sinogram of row {row}")
    figures.show_shifts(shifts, result, "tilt_deg")
    for angle in result.table["tilt_deg"][result.table["confidence"] < 0.5]:
        shifts.axvline(angle, color=figures.MUTED, linestyle=":")
