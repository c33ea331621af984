"""The example recipe up to the phase fractions, on 2 GiB. Needs minutes, and 8 GB of disk."""

from pathlib import Path

import numpy as np
import tifffile
import yaml

import nuscope
from fixtures import media
from scripts.benchmarks.harness import Row, time_python

SLICES, SIDE, TILE = 256, 2048, 512


def write_slices(folder):
    """Drifting, curtained 16-bit slices; returns the pores' true fraction."""
    rng = np.random.default_rng(0)
    labels = media.three_phases(rng, (64, TILE, TILE), (6, 5, 5))
    folder.mkdir()
    for z in range(SLICES):
        tile = media.micrographs(rng, labels[abs((z + 63) % 126 - 63)], (60, 130, 200), 5)
        face = np.roll(np.tile(tile, (SIDE // TILE,) * 2), rng.integers(-3, 4, 2), (0, 1))
        face = (face + rng.normal(0, 4, SIDE)).clip(0).astype(np.uint16)
        tifffile.imwrite(folder / f"slice_{z:04}.tif", face)
    return np.mean(labels == 0)


def run(folder):
    truth = write_slices(folder / "slices")
    recipe = yaml.safe_load((Path(__file__).parents[2] / "recipes/fib-sem.yaml").read_text())
    (folder / "recipe.yaml").write_text(yaml.safe_dump({"steps": recipe["steps"][:-1]}))
    command = "assert main('run recipe.yaml --input slices --out out --json'.split()) == 0"
    timing = time_python("from nuscope.cli import main", command, folder, repeats=1)
    [fractions] = (folder / "out").glob("*phase_fractions.h5")
    found = nuscope.load(fractions).table["fraction"][0]
    yield Row("slices to phase fractions, 2 GiB", timing.best, "s")
    yield Row("slices to phase fractions, 2 GiB, peak memory", timing.peak_mib, "MiB")
    yield Row("slices to phase fractions, 2 GiB, error of the porosity", found - truth, "")
