"""The operation `eds_quantify`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import numpy as np

from nuscope.analyze import checks, spectra, spectrum_figures
from nuscope.analyze.eds import _standards
from nuscope.analyze.eds._spectrum import (
    Takeoff,
    ThinFilm,
    XraySpectrum,
    atoms,
    draw_spectrum,
    peaks,
)
from nuscope.analyze.eds.kernels import composition
from nuscope.analyze.eds.kernels.deconvolution import Fit
from nuscope.analyze.eds.kernels.lines import Family
from nuscope.analyze.kernels.linear_model import one_blas_thread
from nuscope.analyze.operation import Input, Param, operation
from nuscope.analyze.parameters import Voltage
from nuscope.model.dataset import Dataset
from nuscope.model.errors import Declined, InvalidArgument
from nuscope.model.result import Result, Value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_K_FACTOR_ERROR = 0.05
_MOST_TILT_DEG = 2.0


@operation(*spectra.SPECTRA, needs="energy", streams=True, prefers=spectra.is_technique("EDS"))
@one_blas_thread
def eds_quantify(
    spectrum: Dataset,
    elements: Annotated[
        list[str] | None,
        Param("Such as Fe, or Pt_L to choose the lines; found if not given.", max_length=40),
    ] = None,
    standards: Annotated[
        dict[str, Input] | None,
        Param('Spectra by formula ("SiO2") or weight percents ("Fe:70,Ni:30").', max_length=40),
    ] = None,
    thin_film: ThinFilm = None,
    k_factors: Annotated[
        dict[str, float] | list[float] | None,
        Param("Cliff–Lorimer factors by weight, for each element's α line."),
    ] = None,
    voltage_kv: Voltage = None,
    takeoff_deg: Takeoff = None,
) -> Result:
    """Measure the composition from an X-ray spectrum, with standards or without.

    Net intensities came from a fit of all elements' lines on a smooth continuum, with escape and
    sum peaks. For a bulk specimen, their ratios to the standards' at equal dose were corrected by
    the XPP φ(ρz) model and for fluorescence, and iterated; without standards they
    were compared with theory and normalised. Thin films followed Cliff and Lorimer. Intervals
    cover counting, overlaps, the model and a film's own absorption.
    """
    shells, factors = _wanted(elements, k_factors)
    if factors and (standards or thin_film is False):
        raise InvalidArgument("k_factors are for a thin film without standards.", "Give only one.")
    measured = XraySpectrum.of(
        spectrum, voltage_kv, takeoff_deg, bool(factors) or thin_film, shells
    )
    if not factors:
        checks.require_settings("The composition", **dict.fromkeys(measured.assumed))
    found = measured.identify(list(shells))
    fit, conditions = found.fit, measured.conditions
    count = len(shells) or len(fit.elements)
    symbols, lines = fit.elements[:count], fit.families[:count]
    net = fit.net[:count]
    _check(lines, shells, net / fit.errors[:count])
    warnings = measured.warnings(found, symbols) + _doubts(measured, fit, count, takeoff_deg)

    references = _standards.measure(standards, measured, lines, warnings) if standards else {}
    if factors:
        per_count = np.array([factors[symbol] for symbol in symbols])
        errors = np.full(count, _K_FACTOR_ERROR)
    else:
        per_count, errors = _mass_per_count(measured, lines, net, references)
    masses = measured.masses(fit, per_count, errors)
    absolute = bool(references) and conditions.takeoff_deg is not None
    weights = masses.scaled(100) if absolute else masses.percents()
    table = {
        "element": np.array(symbols),
        "line": np.array([f"{line.shell}a" for line in lines]),
        **weights.columns("weight_percent"),
        **atoms(masses, symbols).percents().columns("atomic_percent"),
        "normalised_weight_percent": masses.percents().values,
        "net_counts": net,
    }
    total = Value(None, "%")
    if absolute:
        percent, interval = weights.total()
        total = Value(percent, "%", interval)
        table |= _k_ratios(symbols, net, references)
    model = "XPP" if conditions.takeoff_deg else "Cliff-Lorimer"
    basis = "standards" if references else "given k-factors" if factors else "standardless"
    values = {
        "total": total,
        "method": Value(f"{model}, {basis}"),
        "peaks": Value(peaks(fit), "eV"),
    }
    warnings += _basis_warnings(model, basis, [s for s in symbols if s not in references], total)

    extras = measured.curves(fit)
    if spectrum.kind != "spectrum":
        pixels = spectra.project(spectrum, measured.net_count_rows(fit)[:count]) * per_count
        extras |= spectra.percent_maps(spectrum, symbols, pixels, "wt%")
        warnings.append(
            "The table and the maps use the correction of the summed spectrum, which holds for "
            "one phase; eds_phase_map treats several."
        )
    return Result(values, table, None, warnings, extras)


def _wanted(
    elements: list[str] | None, k_factors: dict[str, float] | list[float] | None
) -> tuple[dict[str, str], dict[str, float]]:
    """The shell asked for, and the k-factor, by element."""
    shells = spectra.symbols(elements or [])
    if not k_factors:
        return shells, {}
    named = spectra.symbols(list(k_factors)) if isinstance(k_factors, dict) else shells
    factors = list(k_factors.values()) if isinstance(k_factors, dict) else k_factors
    if len(named) != len(factors) or shells.keys() - named.keys() or min(factors) <= 0:
        raise InvalidArgument(
            "k_factors does not give one positive factor for each element.",
            'Give them as in {"Fe_K": 1.45, "Pt_L": 5.08}.',
        )
    shells = {symbol: shell or named[symbol] for symbol, shell in (shells or named).items()}
    return shells, dict(zip(named, factors, strict=True))


def _check(lines: Sequence[Family], shells: dict[str, str], snr: np.ndarray) -> None:
    for line in lines:
        if shells.get(line.element, "") not in ("", line.shell):
            raise Declined(
                f"The {shells[line.element]} lines of {line.element} are not in this spectrum.",
                f"Use {line.element}_{line.shell}.",
            )
    if not np.any(snr > 4):
        raise Declined(
            "No peak of the elements sought stands out from the continuum.",
            "Check the elements with eds_identify, or count for longer.",
        )


def _mass_per_count(
    measured: XraySpectrum,
    lines: Sequence[Family],
    net: np.ndarray,
    references: dict[str, list[_standards.Reference]],
) -> tuple[np.ndarray, np.ndarray]:
    """Each line's mass fraction per net count, and its relative error."""
    conditions = measured.conditions
    errors = theory = np.array([composition.theory_error(line, conditions) for line in lines])
    yields, sensitivities = composition.solve(lines, net, conditions), np.ones(len(lines))
    if references and conditions.takeoff_deg is None:
        sensitivities, errors = _standards.film_sensitivities(references, lines, theory)
    elif references:
        for _ in range(2):  # the standards' weights depend, a little, on the answer
            sensitivities, errors = _standards.bulk_sensitivities(references, lines, yields, theory)
            yields = composition.solve(lines, net / sensitivities, conditions)
    return 1 / (sensitivities * yields), errors


def _k_ratios(
    symbols: Sequence[str], net: np.ndarray, references: dict[str, list[_standards.Reference]]
) -> dict[str, np.ndarray]:
    """Against the richest of each element's standards."""
    richest = [
        max(references.get(symbol, ()), key=lambda r: r.mass_fraction, default=None)
        for symbol in symbols
    ]
    return {
        "k_ratio": net / [one.counts if one else np.nan for one in richest],
        "standard": np.array([one.standard if one else "" for one in richest]),
    }


def _doubts(measured: XraySpectrum, fit: Fit, count: int, takeoff_deg: float | None) -> list[str]:
    said = []
    rough = measured.standardless(fit).percents().values
    others = [
        s for s, percent in zip(fit.elements[count:], rough[count:], strict=True) if percent > 1
    ]
    if others:
        said.append(f"The spectrum also shows {', '.join(others)}, fitted but not counted.")
    faint = [
        s for s, snr in zip(fit.elements[:count], fit.net / fit.errors, strict=False) if snr < 3
    ]
    if faint:
        said.append(f"Not detected, so only the upper bound holds: {', '.join(faint)}.")
    tilt = measured.source.metadata.stage_tilt_deg or 0
    if measured.conditions.takeoff_deg and abs(tilt) > _MOST_TILT_DEG:
        if takeoff_deg is None:
            checks.require_settings(
                f"With the stage tilted by {tilt:.0f}°, the correction", takeoff_deg=None
            )
        said.append(f"The stage is tilted by {tilt:.0f}°, and the correction is for a normal beam.")
    return said


def _basis_warnings(model: str, basis: str, lacking: list[str], total: Value) -> list[str]:
    doubts = {
        "Without standards the result is standardless: it rests on theory and a typical "
        "detector, and is normalised to 100 %, which hides any missing element.": basis
        == "standardless",
        f"No standard holds {', '.join(lacking)}, so these are standardless.": basis == "standards"
        and lacking,
        "Cliff-Lorimer neglects absorption, which lowers soft lines in all but thin films.": model
        != "XPP",
        f"The total is {total.value or 0:.1f} %: an element is missing, the doses are wrong, or "
        "the surface is not flat.": total.value is not None and abs(total.value - 100) > 5,
    }
    return checks.that_hold(doubts)


@eds_quantify.figure
def _draw(figure: "Figure", result: Result) -> None:
    top = spectrum_figures.with_maps(figure, spectrum_figures.maps_in(result))
    spectrum, bars = top.subplots(1, 2, width_ratios=(3, 1))
    draw_spectrum(spectrum, result)
    total = result.values["total"].value
    spectrum.set_title(result.values["method"].value + (f", total {total:.1f} %" if total else ""))
    spectrum_figures.draw_amounts(bars, result, "weight_percent")
