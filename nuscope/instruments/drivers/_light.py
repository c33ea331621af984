"""The vocabulary that every light microscope shares."""

from collections.abc import Sequence

import numpy as np

from nuscope.instruments.driver import Parameter, State
from nuscope.model.dataset import Axis, Dataset
from nuscope.model.metadata import Metadata

DOSE_UNIT = "s"
_STAGE = ("stage", "position", "stage_position")
_CHANNEL_WORDS = {"bf": "brightfield", "bright_field": "brightfield", "transmitted": "brightfield"}


def vocabulary(channels: Sequence[str], objectives: Sequence[str]) -> tuple[Parameter, ...]:
    return (
        Parameter("stage_x", "um", aliases=("x", "xy", "stage_xy", *_STAGE), tolerance=0.5),
        Parameter("stage_y", "um", aliases=("y", "xy", "stage_xy", *_STAGE), tolerance=0.5),
        Parameter("stage_z", "um", "focus", ("z", "focus", "height", *_STAGE), tolerance=0.1),
        Parameter("exposure", "ms", aliases=("exposure_time",), tolerance=0.05),
        Parameter(
            "channel",
            aliases=("filter", "dye"),
            choices=tuple(channels),
            synonyms={word: name for word, name in _CHANNEL_WORDS.items() if name in channels},
        ),
        Parameter(
            "objective",
            aliases=("magnification", "mag", "lens", "turret"),
            choices=tuple(objectives),
            hazard="a longer lens can hit the sample",
        ),
        Parameter(
            "shutter",
            about="acquisitions open it by themselves",
            aliases=("shutter_open", "light", "illumination"),
            choices=("open", "closed"),
            synonyms=dict.fromkeys(("on", "true", "opened"), "open")
            | dict.fromkeys(("off", "false", "close", "shut"), "closed"),
            safe="closed",
            exposes=True,
        ),
        Parameter("image_size", "px", writable=False),
        Parameter("pixel_size", "um", writable=False),
    )


def camera_image(pixels: np.ndarray, state: State, source: str) -> Dataset:
    """A frame, named after its channel; uncalibrated where the state has no pixel size."""
    pixel_nm = 1e3 * float(state.get("pixel_size", 0))
    scale, unit = (pixel_nm, "nm") if pixel_nm else (1.0, None)
    axes = tuple(Axis(name, n, scale, unit) for name, n in zip("yx", pixels.shape, strict=True))
    x_mm, y_mm, z_mm = (
        float(state[name]) / 1e3 if name in state else None
        for name in ("stage_x", "stage_y", "stage_z")
    )
    metadata = Metadata(
        exposure_ms=float(state["exposure"]),
        stage_x_mm=x_mm,
        stage_y_mm=y_mm,
        stage_z_mm=z_mm,
        calibration_source=source if unit else None,
    )
    warnings = () if unit else ("The microscope gives no pixel size for this objective.",)
    return Dataset(pixels, axes, str(state.get("channel", "image")), None, metadata, {}, warnings)
