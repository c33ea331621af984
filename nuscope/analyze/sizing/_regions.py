"""From a dataset to labelled regions, whether it is a micrograph, a mask or labels."""

from typing import TYPE_CHECKING

import numpy as np

from nuscope.analyze.sizing.kernels import masks
from nuscope.model.dataset import Dataset
from nuscope.model.errors import Declined, InvalidArgument, MissingInput

if TYPE_CHECKING:
    from nuscope.analyze.sizing.kernels.segmentation import Segmentation

_SEGMENTED_NAMES = ("mask", "labels")


def find_regions(
    data: Dataset,
    step: tuple[float, ...],
    method: str,
    dark: bool | None,
    separate: bool,
    phase: int | None,
) -> "Segmentation":
    from nuscope.analyze.sizing.kernels.segmentation import Segmentation, segment

    values = data.array
    stated = method == "labels" or phase is not None
    stated |= method == "auto" and data.name in _SEGMENTED_NAMES
    if stated or (method == "auto" and masks.is_piecewise_constant(values)):
        levels = np.unique(values)
        numbered = masks.instances(values, levels) if phase is None and not dark else None
        if numbered is not None:
            return Segmentation(numbered, "labels")
        if stated or len(levels) == 2 or (values.ndim == 3 and masks.are_phases(levels)):
            values, method = _mask(data, levels, dark, phase), "labels"
    if values.ndim == 2:
        return segment(values, step, method, dark, separate)

    from nuscope.analyze.sizing.kernels.volumes import half_height_mask, label_volume

    if method not in ("auto", "half_height", "labels"):
        raise InvalidArgument(
            f"The method {method} is for images.", "Leave it out, or use `threshold` first."
        )
    if method == "labels":
        return Segmentation(label_volume(values, step, separate), method)
    mask, clarity = half_height_mask(values, step, dark)
    return Segmentation(label_volume(mask, step, separate), "half_height", clarity)


def _mask(data: Dataset, levels: np.ndarray, dark: bool | None, phase: int | None) -> np.ndarray:
    values = data.array
    if phase is None and len(levels) == 1:
        return np.zeros(values.shape, bool)
    if phase is None and len(levels) == 2:
        return values == (
            masks.particle_level(values, levels) if dark is None else levels[1 - dark]
        )
    if phase is None and not masks.are_phases(levels):
        raise Declined(
            f"{data.name!r} has {len(levels)} values, which are neither phases nor particles.",
            "Use `threshold` or `segment` first, or the method half_height.",
        )
    listed = ", ".join(f"{level:g}" for level in levels[:12].astype(float))
    if phase is None:
        raise MissingInput(
            f"The labels hold the phases {listed}.", "Which phase is the particles?", ["phase"]
        )
    if phase not in levels:
        raise InvalidArgument(f"No pixel has the label {phase}.", f"Choose from {listed}.")
    return values == phase
