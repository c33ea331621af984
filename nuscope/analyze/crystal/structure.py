"""The operation `structure`."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np

from nuscope.analyze import figures
from nuscope.analyze.crystal import _drawing, _inputs
from nuscope.analyze.operation import Folder, Param, operation
from nuscope.model.caller import progress
from nuscope.model.dataset import Dataset
from nuscope.model.errors import Declined, InvalidArgument, MissingInput, suggest
from nuscope.model.result import Result, Value

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from nuscope.analyze.crystal.reconstruction.chemistry import Element
    from nuscope.analyze.crystal.reconstruction.measuring import Projection

_MOST_ELEMENTS = 4
_SIDES_A = (1.5, 25.0)
_FINEST_PIXEL_A = 0.1
_LONGEST_PX = 2048
_PLAN = {
    "both": (
        "find the lattice in the power spectrum",
        "take out scan distortion, and average all cells",
        "fit the columns under one shared probe",
    ),
    "direct": (
        "rank whole-atom contents by strength and chemistry",
        "propose heights from bond lengths",
    ),
    "classic": ("match the library's layers to the columns", "move the best onto the measurement"),
    "compare": ("say where the two lines differ",),
}


@operation("image", needs="length")
def structure(
    image: Dataset,
    elements: Annotated[
        list[str] | str, Param("The elements present, as in Mo, S; not their ratio.")
    ],
    mode: Annotated[
        Literal["adf", "idpc"], Param("How the image was formed; HAADF is adf.")
    ] = "adf",
    line: Annotated[
        Literal["direct", "classic", "compare"],
        Param("direct uses the image alone, classic matches the library, compare does both."),
    ] = "direct",
    library: Annotated[
        Folder | None, Param("A folder of CIF files, for classic and compare.")
    ] = None,
    dry_run: Annotated[bool, Param("Only list the steps that would be taken.")] = False,
) -> Result:
    """Reconstruct a 2D crystal from an atomic-resolution STEM image: cell, formula and CIF.

    All cells of the image's lattice were averaged in Fourier space, and columns were fitted under
    one shared probe, their number chosen by an information criterion. Whole-atom contents were
    ranked by a scattering law and a chemical prior, with probabilities calibrated on multislice
    simulations, or were taken from the best match in a library. Heights were only inferred.
    """
    from nuscope.analyze.crystal._library import cif_files

    present = _elements(elements)
    if line != "direct" and library is None:
        raise MissingInput(
            f"The line {line} needs a library.", "Which folder holds your CIF files?", ["library"]
        )
    if dry_run:
        parts = ("both", *(_PLAN.keys() - {"both"} if line == "compare" else (line,)))
        steps = [step for part, texts in _PLAN.items() if part in parts for step in texts]
        planned = {"plan": Value(steps), "elements": Value([one.symbol for one in present])}
        if library is not None:
            planned["library_files"] = Value(len(cif_files(library)))
        return Result(
            planned, {"step": np.array(steps)}, warnings=["A dry run: nothing was measured."]
        )

    projections, notes = _measure(image, mode)
    progress(1, 2, "ranking contents")
    if line == "direct" or library is None:
        result = _direct(image, projections, present, mode)
    elif line == "classic":
        result = _classic(image, projections, present, mode, library)
    else:
        result = _compared(image, projections, present, mode, library)
    result.warnings += notes
    return result


def _elements(given: list[str] | str) -> list["Element"]:
    """In order of electronegativity, from symbols or names in any case, or from a formula."""
    from ase.data import atomic_names

    from nuscope.analyze.crystal.reconstruction.chemistry import known_elements

    known, found = known_elements(), set()
    spellings = {
        text.lower(): one
        for one in known.values()
        for text in (one.symbol, atomic_names[one.number])
    }
    spellings |= {"sulphur": known["S"], "aluminum": known["Al"], "cesium": known["Cs"]}
    words = re.findall(r"[^\W\d_]+", given if isinstance(given, str) else " ".join(given))
    for word in words:
        parts = re.findall("[A-Z][a-z]?", word)
        is_formula = "".join(parts) == word and all(part in known for part in parts)
        if is_formula and (
            (isinstance(given, str) and len(words) == 1) or word.lower() not in spellings
        ):
            found |= {known[part] for part in parts}
        elif word.lower() in spellings:
            found.add(spellings[word.lower()])
        elif word.lower() != "and":
            raise InvalidArgument(
                f"{word[:40]!r} is no element that structure knows.", suggest(word, known)
            )
    if not found:
        raise MissingInput(
            "structure needs elements.", "Which elements are in the specimen?", ["elements"]
        )
    if len(found) > _MOST_ELEMENTS:
        raise InvalidArgument(
            f"One image cannot tell {len(found)} elements apart.",
            f"Give at most {_MOST_ELEMENTS}, and leave out dopants.",
        )
    return sorted(found, key=lambda one: (one.electronegativity, -one.number))


def _measure(image: Dataset, mode: str) -> tuple[list["Projection"], list[str]]:
    import cv2

    from nuscope.analyze.crystal import _periodic
    from nuscope.analyze.crystal.kernels.indexing import cell_parameters
    from nuscope.analyze.crystal.reconstruction.measuring import measure_projections
    from nuscope.analyze.kernels.peaks import power_spectrum

    values, step = _inputs.cleaned(image.array).astype(float), 10 * _inputs.pixel_size(image)[0]
    # Pixels much finer than any probe only cost time.
    merged = np.clip(
        _FINEST_PIXEL_A // step, 1, np.maximum(np.array(values.shape) // 512, 1)
    ).astype(int)
    rows, columns = np.minimum(values.shape // merged, _LONGEST_PX)
    values = cv2.resize(
        values[: rows * merged[0], : columns * merged[1]],
        (columns, rows),
        interpolation=cv2.INTER_AREA,
    )
    power = power_spectrum(values)
    found = _periodic.require_lattice(values, power, "lattice")
    if found.rank < 2:
        raise Declined(
            "The fringes run one way only, so there is no cell.", "Give an image down a zone axis."
        )
    a, b, _ = cell_parameters(found.scaled(1 / (step * merged)).basis)
    if not (_SIDES_A[0] < b < _SIDES_A[1] and a > _SIDES_A[0] / 2):
        raise Declined(
            f"A cell of {a:.3g} by {b:.3g} Å is outside {_SIDES_A[0]} to {_SIDES_A[1]} Å.",
            "Check the pixel size; `calibrate` corrects it.",
        )
    origin = (merged - 1) / 2 * step
    if found.box is not None:
        values, origin = (
            values[found.box],
            origin + step * merged * [part.start for part in found.box],
        )
        power = power_spectrum(values)
    return measure_projections(
        values, power, found, step * merged, origin, mode
    ), _periodic.lattice_warnings(found)


def _direct(
    image: Dataset, projections: list["Projection"], elements: list["Element"], mode: str
) -> Result:
    from nuscope.analyze.crystal._structure_report import report
    from nuscope.analyze.crystal.reconstruction.heights import propose_layer
    from nuscope.analyze.crystal.reconstruction.ranking import direct_answer

    answer = direct_answer(projections, elements, mode)
    if answer is None:
        raise Declined(
            "No filling of the columns with these elements matches their strengths.",
            "Check the elements and the mode. The specimen must be a few atoms thick at most.",
        )
    layer = propose_layer(
        answer.projection.cell, answer.projection.fit.at, answer.contents, answer.unseen, elements
    )
    return report(image, answer, layer, elements, mode)


def _classic(
    image: Dataset,
    projections: list["Projection"],
    elements: list["Element"],
    mode: str,
    library: str,
) -> Result:
    from nuscope.analyze.crystal._library import read_library
    from nuscope.analyze.crystal._structure_report import report
    from nuscope.analyze.crystal.reconstruction.matching import classic_answer

    layers, unusable = read_library(library, {element.symbol for element in elements})
    skipped = f"Left out {len(unusable)} unreadable or oversized files: {', '.join(unusable[:5])}."
    matched = classic_answer(projections, layers, elements, mode)
    if matched is None:
        raise Declined(
            f"None of the library's {len(layers)} structures of just these elements matches."
            + f" {skipped}" * bool(unusable),
            "Add the structure's CIF to the folder, or use the line direct.",
        )
    result = report(image, *matched, elements, mode)
    result.values["match"] = Value(matched[0].ranked[0].source)
    result.warnings += [skipped] * bool(unusable)
    return result


def _compared(
    image: Dataset,
    projections: list["Projection"],
    elements: list["Element"],
    mode: str,
    library: str,
) -> Result:
    """The direct result, with what the library says beside it."""
    direct = _direct(image, projections, elements, mode)
    try:
        classic = _classic(image, projections, elements, mode, library)
    except Declined as refusal:
        classic, differences = Result(), [refusal.message]
    else:
        ours, theirs = _summary(direct), _summary(classic)
        differences = [
            f"The {name} is {ours[name]} by direct and {theirs[name]} by classic."
            for name in ours
            if ours[name] != theirs[name]
        ]
    values = {"agree": Value(not differences), "differences": Value(differences)}
    values |= {
        f"classic_{name}": classic.values[name]
        for name in ("formula", "confidence", "match")
        if name in classic.values
    }
    return replace(
        direct,
        values=direct.values | values,
        warnings=differences
        + direct.warnings
        + [note for note in classic.warnings if note.startswith("Left out")],
        attachments=direct.attachments
        | {f"classic-{name}": text for name, text in classic.attachments.items()},
    )


def _summary(result: Result) -> dict[str, str]:
    return {
        "formula": result.values["candidates"].value[0]["formula"],
        "cell": "{:.3f} by {:.3f} nm".format(*(result.values[side].value for side in "ab")),
        "plane group": result.values["plane_group"].value,
        "filling of the columns": " | ".join(result.table["contents"]),
    }


@structure.figure
def _draw(figure: "Figure", result: Result) -> None:
    if result.data is None:
        figure.text(0.05, 0.9, "\n".join(result.table["step"]), va="top")
        return
    figure.set_size_inches(11, 2.9)
    panels, simulated = figure.subplots(1, 5), result.extras["simulated"]
    low, high = figures.contrast_limits(result.data.array)
    residual = simulated.derive(result.data.array - simulated.array)
    figures.show_image(panels[0], result.extras["backdrop"], vmin=0, vmax=255)
    for axes, picture in zip(panels[1:4], (result.data, result.data, simulated), strict=True):
        figures.show_image(
            axes, picture, vmin=low, vmax=high, alpha=0.25 if axes is panels[2] else 1
        )
    figures.show_image(
        panels[4], residual, cmap="RdBu_r", vmin=(low - high) / 4, vmax=(high - low) / 4
    )
    _draw_model(panels[2], result)
    titles = (
        "image",
        "averaged cell",
        "model",
        "simulated",
        f"residual, {result.values['residual'].value:.0%}",
    )
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(title)
    said = [result.values[name].value for name in ("formula", "plane_group", "confidence")]
    cell = ",  ".join(_drawing.quoted(name, result.values[name]) for name in ("a", "b", "gamma"))
    figure.suptitle("{}, {}, probability {:.2f};  ".format(*said) + cell)


def _draw_model(axes: "Axes", result: Result) -> None:
    cell, side = result.extras["cell"].array, axes.get_xlim()[1]
    axes.autoscale(False)
    corners = np.mgrid[-9:10, -9:10].reshape(2, -1).T @ cell
    names = list(dict.fromkeys(result.table["contents"]))
    for name, y, x in zip(
        *(result.table[key] for key in ("contents", "y_nm", "x_nm")), strict=True
    ):
        for at in corners + np.array([y, x]):
            if 0.04 * side < at.min() and at.max() < 0.96 * side:
                disc = {"boxstyle": "circle,pad=0.15", "color": f"C{names.index(name)}"}
                axes.text(
                    at[1],
                    at[0],
                    name,
                    size=6,
                    color="white",
                    ha="center",
                    va="center",
                    bbox=disc,
                    zorder=2,
                )
    start = corners[np.hypot(*(corners + cell.sum(axis=0) / 2 - side / 2).T).argmin()]
    outline = start + np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) @ cell
    axes.plot(outline[:, 1], outline[:, 0], color=figures.INK, linewidth=0.8, zorder=1)
