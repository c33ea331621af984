"""The operation `eds_identify`."""

from typing import TYPE_CHECKING

import numpy as np

from nuscope.analyze import spectra, spectrum_figures
from nuscope.analyze.eds._spectrum import XraySpectrum, draw_spectrum, peaks
from nuscope.analyze.kernels.amounts import Amounts
from nuscope.analyze.kernels.linear_model import one_blas_thread
from nuscope.analyze.operation import operation
from nuscope.analyze.parameters import Voltage
from nuscope.model.dataset import Dataset
from nuscope.model.result import Result, Value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAJOR_PERCENT, _MINOR_PERCENT = 5.0, 1.0


@operation(*spectra.SPECTRA, needs="energy", streams=True, prefers=spectra.is_technique("EDS"))
@one_blas_thread
def eds_identify(spectrum: Dataset, voltage_kv: Voltage = None) -> Result:
    """Find the elements in an X-ray spectrum, with no list given.

    Elements were added while whole families of their lines improved a fit of Gaussian peaks on a
    smooth continuum by 4.7 standard deviations, and each was then tried against its rivals. The
    fit allowed for escape and sum peaks, and refined the energy scale and the resolution. Levels
    are from a standardless estimate: major from 5 % by weight, minor from 1 %.
    """
    measured = XraySpectrum.of(spectrum, voltage_kv)
    found = measured.identify()
    fit = found.fit
    symbols = np.array(fit.elements, str)
    lines = fit.families[: len(symbols)]
    percent = measured.standardless(fit).percents().values if lines else np.zeros(0)
    order = np.argsort(-percent)
    major = percent >= _MAJOR_PERCENT
    table = {
        "element": symbols,
        "line": np.array([f"{line.shell}a" for line in lines], str),
        "energy_eV": np.array([line.energy for line in lines]),
        "level": np.where(major, "major", np.where(percent >= _MINOR_PERCENT, "minor", "trace")),
        **Amounts.normal(fit.net, fit.covariance).columns("net_counts"),
        "snr": fit.net / fit.errors,
        "alternatives": np.array([", ".join(found.overlaps(s)) for s in symbols], str),
    }
    values = {
        "elements": Value(symbols[order]),
        "major_elements": Value(symbols[order][major[order]]),
        "peaks": Value(peaks(fit), "eV"),
        "resolution": Value(fit.response.resolution if lines else None, "eV"),
    }
    warnings, extras = measured.warnings(found, fit.elements), measured.curves(fit)
    if not lines:
        warnings.append("No element's lines stand out from the continuum.")
    elif "voltage_kv" in measured.assumed:
        warnings.append("The voltage is unknown, so the levels are rough; give voltage_kv.")
    if lines and spectrum.kind != "spectrum":
        counts = spectra.project(spectrum, measured.net_count_rows(fit)[order])
        extras |= spectra.maps_of(spectrum, (f"map_{s}" for s in symbols[order]), counts, "counts")
    table = {name: column[order] for name, column in table.items()}
    return Result(values, table, None, warnings, extras)


@eds_identify.figure
def _draw(figure: "Figure", result: Result) -> None:
    axes = spectrum_figures.with_maps(figure, spectrum_figures.maps_in(result)).subplots()
    draw_spectrum(axes, result)
    axes.set_title(", ".join(result.values["elements"].value) or "No element found")
