"""STAR files in RELION 3.1's conventions: an optics table, lengths in Å, images from 1."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nuscope.analyze.cryo.kernels.transfer import Optics

Columns = Mapping[str, Any]
STACK_NAME = "particles.mrcs"
ANGSTROM_PER_NM = 10


def star_text(**blocks: Columns) -> str:
    import pandas as pd
    import starfile

    text = starfile.to_string({name: pd.DataFrame(dict(rows)) for name, rows in blocks.items()})
    # The library's heading holds the time, which would make equal results differ.
    body = text[text.index("data_") :]
    return body.replace("data_", "# version 30001\n\ndata_") if "optics" in blocks else body


def optics_block(optics: Optics | None, **sizes: float) -> Columns:
    group = {"rlnOpticsGroup": [1], "rlnOpticsGroupName": ["opticsGroup1"]} | sizes
    if optics is None:
        return group
    return group | {
        "rlnVoltage": float(optics.voltage_kv),
        "rlnSphericalAberration": float(optics.cs_mm),
        "rlnAmplitudeContrast": float(optics.amplitude_contrast),
    }


def ctf_columns(ellipses: np.ndarray) -> dict[str, np.ndarray]:
    u, v, angle, shift = ellipses.T
    return {
        "rlnDefocusU": u * ANGSTROM_PER_NM,
        "rlnDefocusV": v * ANGSTROM_PER_NM,
        "rlnDefocusAngle": angle,
        "rlnPhaseShift": shift,
    }


def image_names(count: int, file: str) -> list[str]:
    return [f"{number:06d}@{file}" for number in range(1, count + 1)]


def particles_star(
    shape: tuple[int, ...],
    pixel_nm: float,
    optics: Optics | None,
    ellipses: np.ndarray | None,
    columns: Columns,
) -> str:
    """For a stack of this shape that is saved as `STACK_NAME`, unless `columns` name the images."""
    sizes = {"rlnImagePixelSize": pixel_nm * ANGSTROM_PER_NM, "rlnImageSize": shape[-1]}
    rows = {"rlnImageName": image_names(shape[0], STACK_NAME), "rlnOpticsGroup": 1}
    rows |= {} if ellipses is None else ctf_columns(ellipses)
    return star_text(
        optics=optics_block(optics, **sizes, rlnImageDimensionality=2),
        particles=rows | dict(columns),
    )
