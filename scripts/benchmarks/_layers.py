"""Images of the corpus's layers from abTEM's cells, and what a reconstruction should find."""

import json
import os
import subprocess
from collections import Counter
from dataclasses import dataclass
from functools import cache
from math import gcd
from pathlib import Path

import numpy as np

from nuscope import Axis, Dataset
from scripts.benchmarks.harness import peer_python

FOLDS = 6


@cache
def layers():
    """The layers, and the folder of their simulated cells, which is filled on first use."""
    source = Path(os.environ["NUSCOPE_CORPUS"]) / "science/layers.json"
    python = peer_python("abtem", "abtem")
    every, folder = json.loads(source.read_bytes()), python.parents[2] / "abtem-cells"
    if len(list(folder.glob("*.npz"))) < 2 * len(every):
        subprocess.run(
            [python, Path(__file__).with_name("_abtem_cells.py"), source, folder], check=True
        )
    return every, folder


def folds():
    """The indices of the layers, dealt into six sets. Those of the same elements stay together."""
    systems = sorted({elements_of(layer) for layer in layers()[0]})
    dealt = np.random.default_rng(0).permutation(len(systems)) % FOLDS
    own = np.array([dealt[systems.index(elements_of(layer))] for layer in layers()[0]])
    return [np.flatnonzero(own == fold).tolist() for fold in range(FOLDS)]


def elements_of(layer):
    return tuple(sorted({atom[0] for atom in layer["atoms"]}))


def composition(symbols):
    counts = Counter(symbols)
    return {symbol: count // gcd(*counts.values()) for symbol, count in counts.items()}


@dataclass(frozen=True)
class Scene:
    """An image, with the projection's primitive cell and its atoms, as (y, x) in Å."""

    image: Dataset
    cell: np.ndarray
    at: np.ndarray
    symbols: list[str]


def projected(layer):
    """The primitive cell of the flattened layer, and the atoms in one such cell."""
    from ase.geometry import minkowski_reduce

    cell = np.array(layer["cell_A"])[:2, :2]
    symbols = np.array([atom[0] for atom in layer["atoms"]])
    at = np.array([atom[1:3] for atom in layer["atoms"]])

    def coincide(shift):
        apart = (at[:, None] + shift - at) @ np.linalg.inv(cell)
        return (np.linalg.norm((apart - np.rint(apart)) @ cell, axis=-1) < 0.03) & (
            symbols[:, None] == symbols
        )

    for half, other in np.array([[(0.5, 0.5), (1, 0)], [(0.5, 0), (0, 1)], [(0, 0.5), (1, 0)]] * 2):
        moved, stacked = coincide(half @ cell), coincide(0)
        if np.array_equal(moved.sum(axis=1), stacked.sum(axis=1)):
            first = moved.argmax(axis=1) > stacked.argmax(axis=1)
            cell, symbols, at = np.array([half, other]) @ cell, symbols[first], at[first]
    boxed = np.eye(3)
    boxed[:2, :2] = cell
    return (
        np.array(minkowski_reduce(boxed, pbc=(True, True, False))[0])[:2, :2],
        at,
        symbols.tolist(),
    )


def _additive(layer, waves, aperture, rng):
    from ase.data import atomic_numbers

    strengths = np.array([atomic_numbers[atom[0]] for atom in layer["atoms"]]) ** rng.uniform(
        1.55, 1.9
    )
    phases = np.exp(-2j * np.pi * waves @ np.array([atom[1:3] for atom in layer["atoms"]]).T)
    return (
        phases
        @ strengths
        / strengths.sum()
        * (1 - np.hypot(*waves.T) / aperture / 2).clip(0) ** 1.3
    )


def render(index, seed, mode="adf", side=512, additive=False):
    """Randomly turned, at 0.08 to 0.16 Å a pixel, with source blur, at 1e4 to 4e4 e/Å².

    With `additive`, atoms add up as a power of Z, much as they do once they vibrate.
    """
    rng = np.random.default_rng([index, seed])
    simulated = np.load(layers()[1] / f"{index}-{seed % 2}.npz")
    pixel, blur, dose = rng.uniform(0.08, 0.16), rng.uniform(0.2, 0.42), 1e4 * 4 ** rng.random()
    angle, origin = rng.uniform(0, 2 * np.pi), rng.uniform(0, 10, 2)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    orders = np.meshgrid(
        *(np.fft.fftfreq(n, 1 / n) for n in simulated["adf"].shape[1:]), indexing="ij"
    )
    waves = np.reshape(orders, (2, -1)).T @ np.linalg.inv(simulated["cell"]).T
    squared = np.sum(waves**2, axis=1)
    if mode == "adf":
        spectrum = np.fft.fft2(simulated["adf"][rng.integers(2)], norm="forward").ravel()
        if additive:
            spectrum = spectrum[0] * _additive(
                layers()[0][index], waves, simulated["aperture"], rng
            )
    else:
        deflection = np.fft.fft2(simulated["com"], norm="forward").reshape(2, -1)
        spectrum = np.sum(waves.T * deflection, axis=0) / (2j * np.pi * squared + 1e-12)
    spectrum *= np.exp(-2 * np.pi**2 * blur**2 * squared)
    down, across = (
        np.exp(2j * np.pi * np.outer(np.arange(side) * pixel - start, k))
        for start, k in zip(origin, (waves @ turn).T, strict=True)
    )
    clean = ((down * spectrum) @ across.T).real
    if mode == "adf":
        values = rng.poisson(clean.clip(0) * dose * pixel**2).astype(np.uint16)
    else:
        k = np.hypot(*np.meshgrid(*[np.fft.fftfreq(side, pixel)] * 2))
        white = rng.normal(0, simulated["aperture"] / 2 / np.sqrt(dose * pixel**2), clean.shape)
        values = clean + np.fft.ifft2(np.fft.fft2(white) / (2 * np.pi * np.maximum(k, 0.05))).real
    cell, at, symbols = projected(layers()[0][index])
    image = Dataset(values, tuple(Axis(name, side, pixel / 10, "nm") for name in "yx"))
    return Scene(image, cell @ turn, at @ turn + origin, symbols)


def offsets(cell, one, other):
    """Distances between two sets of points, across the cell's edges."""
    fractions = (one[:, None] - other) @ np.linalg.inv(cell)
    images = (fractions - np.rint(fractions))[:, :, None] + np.mgrid[-1:2, -1:2].reshape(2, -1).T
    return np.linalg.norm(images @ cell, axis=-1).min(axis=-1)


def cell_error(scene, cell):
    """The largest error of the cell's sides and shorter diagonal, in Å."""

    def sides(vectors):
        return np.sort(
            np.linalg.norm([*vectors, vectors[0] + vectors[1], vectors[0] - vectors[1]], axis=1)
        )[:3]

    return np.abs(sides(cell) - sides(scene.cell)).max()


def true_contents(scene, at, symbols):
    """The atoms of each element that are nearest to each measured column, within 0.5 Å."""
    apart = offsets(scene.cell, scene.at, at)
    contents = np.zeros((len(at), len(symbols)), int)
    for symbol, distances in zip(scene.symbols, apart, strict=True):
        contents[distances.argmin(), symbols.index(symbol)] += distances.min() < 0.5
    return contents


def right_columns(scene, at, symbols, contents):
    """Which columns hold their true atoms. Hydrogen may be left out, as too faint to see."""
    excused = (np.array(symbols) == "H") & (np.asarray(contents) == 0)
    return np.all((true_contents(scene, at, symbols) == contents) | excused, axis=-1)
