"""The operation `denoise`."""

from typing import Annotated, Literal

from nuscope.analyze import checks, figures
from nuscope.analyze.basic._frames import FRAMED, filter_frames
from nuscope.analyze.kernels.levels import pixel_noise
from nuscope.analyze.operation import Param, operation
from nuscope.model.dataset import Dataset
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
    from nuscope.analyze.kernels.blur import blurred

    checks.require_real(data.data)
    checks.require_side(data.data, 3, "denoise")
    shown = figures.plane_of(data)
    chosen = {
        "nlm": lambda frame: smoothing.non_local_means(frame, strength),
        "gaussian": lambda frame: blurred(frame, strength),
        "median": lambda frame: smoothing.median(frame, max(round(strength), 1)),
    }[method]
    cleaned = filter_frames(data, lambda frame: smoothing.around_gaps(chosen, frame), "denoise")
    return Result(
        {"noise": Value(pixel_noise(shown.array), data.unit)},
        data=data.derive(cleaned, unit=data.unit),
        extras={"backdrop": figures.backdrop(shown, 512)},
    )


denoise.figure(figures.draw_before_and_after)
