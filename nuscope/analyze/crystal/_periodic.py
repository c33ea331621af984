"""Finding an image's lattice, for `lattice`, `grating` and `structure`."""

import numpy as np

from nuscope.analyze import checks, figures
from nuscope.analyze.crystal import _drawing
from nuscope.analyze.crystal.kernels.fringes import image_lattice
from nuscope.analyze.crystal.kernels.indexing import Lattice, cell_parameters
from nuscope.analyze.crystal.kernels.reflections import LEAST_PERIODS
from nuscope.model.dataset import Dataset
from nuscope.model.errors import Declined
from nuscope.model.result import Value


def require_lattice(values: np.ndarray, power: np.ndarray, what: str) -> Lattice:
    """The lattice in cycles a pixel; `what` names it in a refusal."""
    found = image_lattice(values, power, bars=what == "grating")
    if found is None:
        raise Declined(
            f"No {what} stands out from the noise in this image.",
            f"Give one that shows at least {2 * LEAST_PERIODS} periods clearly, or crop to them.",
        )
    unconfirmed = len(found.peaks) <= found.rank and found.explained < 0.9
    if found.explained < 0.35 or unconfirmed:
        raise Declined(
            f"The image has periodic parts, but no one {what} accounts for them.",
            "Crop to one grain, or use `radial_profile` or `fft` for all the spacings.",
        )
    return found


def cell_values(found: Lattice, unit: str | None) -> dict[str, Value]:
    measured = zip(*found.measure(cell_parameters), (unit, unit, "deg"), strict=True)
    return dict(zip(("a", "b", "gamma"), (Value.normal(*one) for one in measured), strict=True))


def lattice_warnings(found: Lattice) -> list[str]:
    doubts = {
        f"The lattice holds only {found.explained:.0%} of the power in peaks; there may be "
        "further grains or layers. Crop to one.": found.explained < 0.85,
        "Only two reflections were found, so the true cell may be larger.": len(found.peaks) == 2
        and found.rank == 2,
    }
    return checks.that_hold(doubts)


def pictures(
    image: Dataset, power: np.ndarray, found: Lattice, step: np.ndarray, unit: str
) -> dict[str, Dataset]:
    """The image, its spectrum and the reflections in it, as `_drawing.mark_spots` wants them."""
    waves = found.indices @ found.basis
    scale = np.array(image.shape) if unit == "px" else 1 / step
    return {
        "backdrop": figures.backdrop(image),
        "pattern": _drawing.spectrum_backdrop(image, power, step, unit, 1.2 * np.abs(waves).max()),
        "marks": _drawing.marks(image, np.vstack([waves, -waves]) * scale),
    }
