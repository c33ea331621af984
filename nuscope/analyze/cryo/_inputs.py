"""What the cryo-EM operations ask of their data and of the user."""

from typing import Annotated

import numpy as np

from nuscope.analyze import checks
from nuscope.analyze.cryo.kernels.transfer import Optics
from nuscope.analyze.operation import Param
from nuscope.model.dataset import Dataset
from nuscope.model.errors import InvalidArgument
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


def optics_of(
    source: Dataset, voltage_kv: float | None, cs_mm: float | None, contrast: float | None
) -> Optics:
    known = source.metadata
    settings = checks.require_settings(
        "The CTF",
        voltage_kv=voltage_kv or known.voltage_kv,
        cs_mm=known.cs_mm if cs_mm is None else cs_mm,
        amplitude_contrast=known.amplitude_contrast if contrast is None else contrast,
    )
    return Optics(*settings)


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
    checks.require_square_pixels(source)
    return source.axes[-1].scale


def real_values(values: np.ndarray) -> np.ndarray:
    checks.require_finite(values)
    return values
