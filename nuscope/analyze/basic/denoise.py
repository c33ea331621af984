"""The operation `denoise`."""

from typing import Annotated, Literal

import numpy as np

from nuscope.analyze import figures
from nuscope.analyze.basic._frames import FRAMED, check_real, draw_before_and_after, filter_frames
from nuscope.analyze.operation import Param, operation
from nuscope.model.dataset import Dataset
from nuscope.model.errors import Declined
from nuscope.model.result import Result, Value


@operation(*FRAMED, streams=True)
def denoise(
    data: Dataset,
    method: Annotated[
        Literal["nlm", "gaussian", "median"],
        Param("nlm (non-local means) keeps edges; median also removes hot pixels."),
    ] = "nlm",
    strength: Annotated[
        float,
        Param("For nlm a multiple of the noise; else the σ or radius in pixels.", ge=0.1, le=20),
    ] = 1.0,
) -> Result:
    """Reduce the noise of an image, or of each frame of a series.

    Each frame was filtered on its own. Non-local means compares patches of 5 × 5 pixels up to 5
    pixels away, against the noise measured in that frame. NaNs stay where they are.
    """
    from nuscope.analyze.basic.kernels import smoothing

    check_real(data, least_side=3)
    shown = figures.plane_of(data)
    if len(data.axes) == 2 and not np.isfinite(shown.array).any():
        raise Declined(f"{data.name!r} holds no finite values.", "Choose another signal.")
    chosen = {
        "nlm": lambda frame: smoothing.non_local_means(frame, strength),
        "gaussian": lambda frame: smoothing.gaussian(frame, strength),
        "median": lambda frame: smoothing.median(frame, max(round(strength), 1)),
    }[method]
    cleaned = filter_frames(data, lambda frame: smoothing.around_gaps(chosen, frame), "denoise")
    return Result(
        {"noise": Value(smoothing.pixel_noise(shown.array), data.unit)},
        data=data.derive(cleaned, unit=data.unit),
        extras={"backdrop": figures.backdrop(shown, 512)},
    )


denoise.figure(draw_before_and_after)
