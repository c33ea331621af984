"""Particle sizing: speed beside NUScope 0.5, and accuracy on synthetic scenes."""

import numpy as np
import tifffile

import nuscope
from fixtures.particles import SCENES, discs, f1_score
from scripts.benchmarks.harness import Row, peer_python, time_python


def _measure(image):
    axes = [nuscope.Axis(name, n, 1, "nm") for name, n in zip("yx", image.shape, strict=True)]
    return nuscope.analyze.particles(nuscope.Dataset(image, axes))


def run(folder):
    image = discs(1, size=4096, count=5000, diameter=22, touching=0.2).image
    tifffile.imwrite(
        folder / "a.tif", image, imagej=True, resolution=(1, 1), metadata={"unit": "nm"}
    )
    call = "nuscope.analyze.particles(nuscope.load('a.tif'), separate=True)"
    peer = peer_python("nuscope", "nuscope==0.5.0")
    ours = time_python("import nuscope", call, folder, repeats=5)
    theirs = time_python("import nuscope", call, folder, peer, repeats=2)
    yield Row(
        "load and particles, 4096², 5,000 particles", ours.best, "s", theirs.best, "NUScope 0.5"
    )
    yield Row("the same, first call", ours.first, "s", theirs.first, "NUScope 0.5")

    for name, scene in SCENES.items():
        scores, errors = [], []
        for seed in range(100, 110):
            truth = discs(seed, **scene)
            table = _measure(truth.image).table
            centres = np.c_[table["centroid_y_nm"], table["centroid_x_nm"]]
            scores.append(f1_score(truth, centres, table["eq_diameter_nm"]))
            errors.append(np.median(table["eq_diameter_nm"]) / np.median(truth.diameters) - 1)
        yield Row(f"{name}: least F1 of 10 scenes", min(scores), "")
        yield Row(f"{name}: mean error of the median diameter", 100 * np.mean(errors), "%")

    results = [_measure(discs(seed, 384, 60, cut=True).image).values for seed in range(300)]
    for name, z in (("d10", -1.2816), ("d50", 0), ("d90", 1.2816)):
        truth = 20 * np.exp(0.2 * z)
        covered = [values[name].ci95[0] <= truth <= values[name].ci95[1] for values in results]
        yield Row(f"coverage of the interval of {name}, 300 scenes", 100 * np.mean(covered), "%")
