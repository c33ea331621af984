"""What the cryo-EM operations ask of their data and of the user."""

from typing import Annotated

import numpy as np

from nuscope.analyze.cryo.kernels.transfer import Optics
from nuscope.analyze.operation import Param
from nuscope.model.dataset import Dataset
from nuscope.model.errors import Declined, InvalidArgument, MissingInput
from nuscope.model.result import Result

Voltage = Annotated[
    float | None, Param("Accelerating voltage; by default the file's.", "kV", ge=20, le=3000)
]
SphericalAberration = Annotated[
    float | None, Param("Spherical aberration; by default the file's.", "mm", ge=-1, le=20)
]
AmplitudeContrast = Annotated[
    float | None,
    Param("Share of amplitude contrast, 0.07 to 0.1 in ice; by default the file's.", ge=0, lt=1),
]
ELLIPSE_COLUMNS = ("defocus_u_nm", "defocus_v_nm", "astigmatism_angle_deg", "phase_shift_deg")
_QUESTIONS = {
    "voltage_kv": "What is the accelerating voltage, in kV?",
    "cs_mm": "What is the spherical aberration, in mm (2.7 on a Krios or a Glacios)?",
    "amplitude_contrast": "What is the amplitude contrast (0.07 to 0.1 in ice)?",
}


def settings(source: Dataset, **given: float | None) -> dict[str, float]:
    """Each setting as given, or else from the file; the rest are asked for."""
    known = {
        name: getattr(source.metadata, name) if value is None else value
        for name, value in given.items()
    }
    missing = [name for name, value in known.items() if value is None]
    if missing:
        raise MissingInput(
            f"{source.name!r} does not record {' or '.join(missing)}.",
            " ".join(_QUESTIONS[name] for name in missing),
            missing,
        )
    return known


def optics_of(
    source: Dataset, voltage_kv: float | None, cs_mm: float | None, contrast: float | None
) -> Optics:
    return Optics(
        **settings(source, voltage_kv=voltage_kv, cs_mm=cs_mm, amplitude_contrast=contrast)
    )


def fitted_ctf(fit: Result) -> tuple[Optics, np.ndarray]:
    """The optics and the (u, v, angle, phase shift) in a result of `ctf` on one micrograph."""
    if fit.rows != 1:
        raise InvalidArgument(
            f"ctf has {fit.rows} rows.",
            "Give the result of the operation `ctf` on this one micrograph.",
        )
    optics = Optics(*(fit.values[name].value for name in ("voltage", "cs", "amplitude_contrast")))
    return optics, np.array([fit.table[name][0] for name in ELLIPSE_COLUMNS])


def pixel_nm(source: Dataset) -> float:
    down, across = (axis.scale for axis in source.axes[-2:])
    if abs(down / across - 1) > 1e-3:
        raise Declined(
            f"The pixels are {across:g} by {down:g} nm.", "Resample the image to square pixels."
        )
    return across


def real_values(values: np.ndarray) -> np.ndarray:
    kind = values.dtype.kind
    if kind == "c" or (kind == "f" and not np.isfinite(values).all()):
        raise Declined(
            "The data have values that are NaN, infinite or complex.", "Crop to the valid part."
        )
    return values


def require_side(source: Dataset, least_px: int, purpose: str) -> None:
    if min(source.shape[-2:]) < least_px:
        raise Declined(
            f"Data of shape {source.shape} are too small to {purpose}.",
            f"Give at least {least_px} pixels a side.",
        )
