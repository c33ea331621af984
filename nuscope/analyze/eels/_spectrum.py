"""A core-loss spectrum on the best energy axis that is known, ready to search."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import numpy as np

from nuscope.analyze import spectra, spectrum_figures
from nuscope.analyze.eels.kernels.core_loss import CoreLoss
from nuscope.analyze.eels.kernels.low_loss import ZeroLoss, zero_loss
from nuscope.analyze.operation import Input, Param
from nuscope.model.dataset import Dataset
from nuscope.model.errors import Declined
from nuscope.model.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LowLossInput = Annotated[
    Input | None, Param("The low-loss spectrum of the same place, with its zero-loss peak.")
]
_LOWEST_EV, _LOWEST_AFTER_PLASMONS_EV = 35.0, 60.0


@dataclass(frozen=True, eq=False)
class LowLoss:
    """The sum of a dataset's low-loss spectra."""

    energies: np.ndarray
    counts: np.ndarray
    zero: ZeroLoss

    @classmethod
    def of(cls, source: Dataset) -> "LowLoss":
        energies, counts = spectra.checked_sum(source, "EELS")
        zero = zero_loss(energies, counts)
        if zero is None:
            raise Declined(
                f"{source.name!r} ({energies[0]:.0f} to {energies[-1]:.0f} eV) shows no whole "
                "zero-loss peak.",
                "Give a low-loss spectrum that starts a few eV below it.",
            )
        return cls(energies, counts, zero)


def core_loss_of(source: Dataset, low_loss: Dataset | None) -> tuple[CoreLoss, LowLoss | None]:
    """With the axis corrected by the zero loss, from `low_loss` or from the spectrum itself."""
    energies, counts = spectra.checked_sum(source, "EELS")
    own = zero_loss(energies, counts) if energies[0] < 15 else None
    low = LowLoss(energies, counts, own) if own else None
    if low_loss is not None:
        low = LowLoss.of(low_loss)
    zero = own or (low.zero if low else None)
    corrected = energies - (zero.peak.position if zero else 0)
    lowest = _LOWEST_AFTER_PLASMONS_EV if energies[0] < 15 else _LOWEST_EV
    core = CoreLoss.of(corrected, counts, lowest)
    if core is None or np.ptp(core.energies) < 25:
        raise Declined(
            f"{source.name!r} has too little above {lowest:.0f} eV to hold a core-loss edge.",
            "Give a core-loss spectrum; eels_thickness measures a low loss.",
        )
    return core, low


def is_low_loss(spectrum: Dataset) -> bool:
    return spectra.is_technique("EELS")(spectrum) and spectrum.axes[-1].offset < 5


def is_core_loss(spectrum: Dataset) -> bool:
    return spectra.is_technique("EELS")(spectrum) and spectrum.axes[-1].offset >= 5


def draw_edges(axes: "Axes", result: Result) -> None:
    rows = zip(*(result.table[name] for name in ("onset_eV", "element", "edge")), strict=True)
    labels = [(onset + 4, f"{element} {edge}") for onset, element, edge in rows]
    spectrum_figures.draw_fit(axes, result, labels, reach_ev=8)
