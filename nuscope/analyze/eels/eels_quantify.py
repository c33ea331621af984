"""The operation `eels_quantify`."""

from itertools import product
from typing import TYPE_CHECKING, Annotated

import numpy as np

from nuscope.analyze import checks, spectra, spectrum_figures
from nuscope.analyze.eels._spectrum import LowLossInput, core_loss_of, draw_edges, is_core_loss
from nuscope.analyze.eels.kernels.core_loss import CoreLoss
from nuscope.analyze.eels.kernels.cross_sections import MODEL_ERROR, Optics, model_error
from nuscope.analyze.eels.kernels.edge_fit import fit_edges
from nuscope.analyze.eels.kernels.edge_model import Found
from nuscope.analyze.eels.kernels.edge_search import find_edges
from nuscope.analyze.eels.kernels.edge_table import edges
from nuscope.analyze.eels.kernels.low_loss import plural_kernel
from nuscope.analyze.kernels.amounts import Amounts
from nuscope.analyze.kernels.linear_model import one_blas_thread
from nuscope.analyze.operation import Param, operation
from nuscope.analyze.parameters import Voltage
from nuscope.model.dataset import Dataset
from nuscope.model.errors import Declined
from nuscope.model.result import Result, Value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEAST_BEFORE_EV, _LEAST_AFTER_EV = 8.0, 20.0
_MISTAKABLE_EV = 30.0
_UNSEEN_ERROR = 0.4  # an edge is often missed because its shape is not the one that is fitted
_PLURAL_ERROR = 0.08  # what unknown plural scattering does to an amount beyond what the fit allows


@operation(*spectra.SPECTRA, needs="energy", streams=True, prefers=is_core_loss)
@one_blas_thread
def eels_quantify(
    spectrum: Dataset,
    elements: Annotated[
        list[str] | None,
        Param("Such as O, or Si_K to choose the edge; found if not given.", max_length=14),
    ] = None,
    low_loss: LowLossInput = None,
    voltage_kv: Voltage = None,
    convergence_mrad: Annotated[
        float | None, Param("The probe's semi-angle, if not in the file.", "mrad", ge=0, le=200)
    ] = None,
    collection_mrad: Annotated[
        float | None, Param("The aperture's semi-angle, if not in the file.", "mrad", gt=0, le=500)
    ] = None,
) -> Result:
    """Measure atomic ratios, and map them, from the edges of an EELS spectrum.

    All edges were fitted at once on a power law, with cross-sections integrated over the
    convergent probe and the aperture: hydrogenic for K shells, and scaled from photoabsorption
    for the others. A low loss, where given, was convolved into them to account for plural
    scattering. Intervals cover noise, the background, fine structure and the cross-sections.
    """
    core, low = core_loss_of(spectrum, low_loss)
    optics = _optics(spectrum, voltage_kv, convergence_mrad, collection_mrad)
    shells = spectra.symbols(elements or [])
    seen = find_edges(core, shells).found
    wanted = shells or {each.edge.element: "" for each in seen if each.edge.name in MODEL_ERROR}
    chosen = [_edge_of(symbol, shell, seen, core) for symbol, shell in wanted.items()]
    others = [each for each in seen if each not in chosen]
    _check_edges(chosen, seen)
    kernel = plural_kernel(low.energies, low.counts, low.zero, core.step) if low else None
    fit = fit_edges(core, chosen + others, optics, kernel)
    count, symbols = len(chosen), list(wanted)
    counted = Amounts.normal(fit.amounts[:count], fit.covariance[:count, :count])
    lost = any(size <= 0 for each, size in zip(chosen, fit.amounts, strict=False) if each in seen)
    if lost or not counted.clear().any():
        raise Declined(
            "The edges cannot be told from their background well enough to count atoms.",
            "Record a wider range before and after them, or count for longer.",
        )
    errors = [model_error(each.edge) + _UNSEEN_ERROR * (each not in seen) for each in chosen]
    amounts = counted.doubted(np.hypot(errors, 0 if low else _PLURAL_ERROR))
    table = {
        "element": np.array(symbols),
        "edge": np.array([each.edge.name for each in chosen]),
        "onset_eV": np.array([each.onset for each in chosen]),
        **amounts.percents().columns("atomic_percent"),
    }
    shown = {"spectrum": fit.spectrum.counts, "fit": fit.linear.model, "background": fit.background}
    extras = spectra.curves(spectrum, fit.spectrum.energies, **shown)
    if spectrum.kind != "spectrum":
        products = spectra.project(spectrum, fit.spectrum.spread(fit.rows(), spectrum.shape[-1]))
        pixels = fit.pixel_amounts(products)[:, :count]
        extras |= spectra.percent_maps(spectrum, symbols, pixels, "at%")
        extras |= spectra.maps_of(spectrum, (f"atoms_{s}" for s in symbols), pixels, None)
    unseen = [each.edge.label for each in chosen if each not in seen]
    unlisted = [each.edge.label for each in others if each.edge.element not in wanted]
    outer = [each.edge.label for each in chosen if each.edge.name != "K"]
    doubts = {
        f"The cross-section of {', '.join(outer)} is approximate, and has not been checked against "
        "a standard: report the interval, or measure a known compound in the same way.": (
            outer and count > 1
        ),
        "Without low_loss, plural scattering is not removed; beyond t/λ = 0.5 it matters.": not low,
        "The maps use the summed low loss for all pixels.": low and spectrum.kind != "spectrum",
        f"No clear edge shows for {', '.join(unseen)}; only the upper bound holds.": unseen,
        f"The spectrum also shows {', '.join(unlisted)}, fitted but not counted.": unlisted,
        "The percentages are of the listed elements alone, and here there is one.": count == 1,
    }
    warnings = checks.that_hold(doubts)
    return Result(_ratios(symbols, amounts), table, None, warnings, extras)


def _optics(
    spectrum: Dataset, voltage: float | None, convergence: float | None, collection: float | None
) -> Optics:
    known = spectrum.metadata
    voltage, convergence, collection = checks.require_settings(
        "A cross-section",
        voltage_kv=voltage or known.voltage_kv or None,
        convergence_mrad=known.convergence_mrad if convergence is None else convergence,
        collection_mrad=collection or known.collection_mrad or None,
    )
    return Optics(voltage * 1e3, convergence / 1e3, collection / 1e3)


def _edge_of(symbol: str, shell: str, seen: list[Found], core: CoreLoss) -> Found:
    """The element's best-known edge that was seen, or else where one would lie."""
    shift = float(np.median([each.shift for each in seen])) if seen else 0.0
    unseen = [Found(edge, edge.shapes[0], shift, 0.0) for edge in edges() if edge.element == symbol]
    low, high = core.energies[0] + _LEAST_BEFORE_EV, core.energies[-1] - _LEAST_AFTER_EV
    usable = [
        each
        for each in seen + unseen
        if each.edge.element == symbol
        and each.edge.name.startswith(shell)
        and each.edge.name in MODEL_ERROR
        and low < each.onset < high
    ]
    if not usable:
        raise Declined(
            f"No usable {shell + ' ' * bool(shell)}edge of {symbol} lies within {low:.0f} to "
            f"{high:.0f} eV.",
            "Leave the element out, or record a range that holds its K, L2,3 or M4,5 edge.",
        )
    return min(usable, key=lambda each: (each not in seen, each.edge.name))


def _check_edges(chosen: list[Found], seen: list[Found]) -> None:
    if not set(chosen) & set(seen):
        raise Declined(
            "No edge of the elements sought stands out from the background.",
            "Check the elements with eels_edges, or count for longer.",
        )
    listed = {each.edge.element for each in chosen}
    for missing, other in product((each for each in chosen if each not in seen), seen):
        if other.edge.element not in listed and abs(other.onset - missing.onset) < _MISTAKABLE_EV:
            raise Declined(
                f"The edge at {other.onset:.0f} eV fits {other.edge.label} better than "
                f"{missing.edge.label}, so its atoms cannot be counted as either.",
                f"If the specimen holds {other.edge.element}, list it too. If not, give low_loss, "
                "or record a thinner place with more background before the edge.",
            )


def _ratios(symbols: list[str], amounts: Amounts) -> dict[str, Value]:
    """Each element over each other that is clearly present, or over the main one if many."""
    values, sizes, clear = {}, amounts.values, amounts.clear()
    for below in range(len(symbols)) if len(symbols) <= 4 else [int(sizes.argmax())]:
        for above in range(len(symbols)):
            if above == below or not clear[below]:
                continue
            ratio, interval = amounts.ratio(above, below)
            values[f"{symbols[above]}_to_{symbols[below]}"] = Value(ratio, None, interval)
    return values


@eels_quantify.figure
def _draw(figure: "Figure", result: Result) -> None:
    top = spectrum_figures.with_maps(figure, spectrum_figures.maps_in(result))
    spectrum, bars = top.subplots(1, 2, width_ratios=(3, 1))
    draw_edges(spectrum, result)
    spectrum_figures.draw_amounts(bars, result, "atomic_percent")
