"""The operation `eels_edges`."""

import math
from typing import TYPE_CHECKING

import numpy as np

from nuscope.analyze import spectra
from nuscope.analyze.eels._spectrum import (
    LowLoss,
    LowLossInput,
    core_loss_of,
    draw_edges,
    is_core_loss,
)
from nuscope.analyze.eels.kernels import white_lines
from nuscope.analyze.eels.kernels.core_loss import CoreLoss
from nuscope.analyze.eels.kernels.edge_model import Found
from nuscope.analyze.eels.kernels.edge_search import Search, find_edges
from nuscope.analyze.eels.kernels.low_loss import plasmon, relative_thickness
from nuscope.analyze.kernels.intervals import Z95
from nuscope.analyze.kernels.linear_model import one_blas_thread
from nuscope.analyze.operation import operation
from nuscope.model.dataset import Dataset
from nuscope.model.result import Result, Value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CLOSE_CALL = 12.0  # in -2 ln of odds; fine structure alone can shift them by as much


@operation(*spectra.SPECTRA, needs="energy", streams=True, prefers=is_core_loss)
@one_blas_thread
def eels_edges(spectrum: Dataset, low_loss: LowLossInput = None) -> Result:
    """Find the core-loss edges in an EELS spectrum, with no list given, and their white lines.

    Each element's edge shapes were matched on a power-law background, with the noise measured
    from the spectrum and one error of the energy axis, of up to 10 eV, common to all edges. An
    edge had to exceed the fine structure that earlier ones may have. White-line areas were taken
    in 8 eV windows above a double step. A spectrum image was summed.
    """
    core, low = core_loss_of(spectrum, low_loss)
    search = find_edges(core)
    found = search.found
    onsets = np.array([each.onset for each in found])
    reach = Z95 * np.hypot([each.shift_error for each in found], 0.5)
    table = {
        "element": np.array([each.edge.element for each in found], str),
        "edge": np.array([each.edge.name for each in found], str),
        "onset_eV": onsets,
        "onset_low_eV": onsets - reach,
        "onset_high_eV": onsets + reach,
        "tabulated_eV": np.array([each.edge.onset for each in found]),
        "snr": np.array([each.significance for each in found], float),
        "alternatives": np.array([", ".join(e.label for e, _ in f.rivals) for f in found], str),
    }
    values = {"elements": Value(list(dict.fromkeys(table["element"].tolist())))}
    if low:
        values["zero_loss"] = Value.normal(low.zero.peak.position, low.zero.peak.error, "eV")
    if found:
        shifts = [each.shift for each in found]
        error = math.hypot(2.2, float(np.std(shifts))) / math.sqrt(len(found))
        values["axis_offset"] = Value.normal(float(np.mean(shifts)), error, "eV")
    table |= _white_lines(core, found, values)
    warnings = _warnings(search) + (_plasmon_doubts(low, found) if low else [])
    shown = {"spectrum": core.counts, "fit": search.model, "background": search.background}
    return Result(values, table, None, warnings, spectra.curves(spectrum, core.energies, **shown))


def _white_lines(
    core: CoreLoss, found: list[Found], values: dict[str, Value]
) -> dict[str, np.ndarray]:
    """Their columns; each ratio and the source of its calibration join `values`."""
    numbers, states = np.full((len(found), 3), np.nan), [""] * len(found)
    for row, each in enumerate(found):
        lines = white_lines.measure(core, each, found[row - 1].onset if row else 0.0)
        if lines is None:
            continue
        symbol = each.edge.element
        numbers[row] = lines.first, lines.second, lines.ratio
        name = "l3_l2_ratio" if each.edge.name == "L2,3" else "m5_m4_ratio"
        values[f"{symbol}_{name}"] = Value.normal(lines.ratio, lines.error)
        allowed, source = white_lines.oxidation_states(symbol, lines)
        if source:
            states[row] = ", ".join(allowed) or "none of those calibrated"
            values[f"{symbol}_oxidation_source"] = Value(
                f"unchecked, approximate ranges after {source}"
            )
    names = ("white_line_1_eV", "white_line_2_eV", "white_line_ratio")
    return dict(zip(names, numbers.T, strict=True)) | {"oxidation_states": np.array(states, str)}


def _warnings(search: Search) -> list[str]:
    said = [] if search.found else ["No edge stands out from the background."]
    for each in search.found:
        if close := [edge.label for edge, behind in each.rivals if behind < _CLOSE_CALL]:
            said.append(f"{each.edge.label} at {each.onset:.0f} eV could be {' or '.join(close)}.")
    if search.rough:
        said.append("The background is far from a power law, so a rounded edge may be missed.")
    return said


def _plasmon_doubts(low: LowLoss, found: list[Found]) -> list[str]:
    """Name the edges that lie where plural scattering still leaves a multiple of the plasmon."""
    thickness = relative_thickness(low.energies, low.counts, low.zero)[0]
    peak = plasmon(low.energies, low.counts, low.zero, thickness)
    if peak is None:
        return []
    reach = (thickness + 4 * math.sqrt(max(thickness, 0)) + 2.5) * (
        peak.position - low.zero.peak.position
    )
    return [
        f"{each.edge.label} at {each.onset:.0f} eV could be a multiple of the plasmon."
        for each in found
        if each.onset < reach
    ]


@eels_edges.figure
def _draw(figure: "Figure", result: Result) -> None:
    axes = figure.subplots()
    draw_edges(axes, result)
    axes.set_title(", ".join(result.values["elements"].value) or "No edge found")
