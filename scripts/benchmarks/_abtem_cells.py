"""Simulate one cell of each layer with abTEM. Runs in abTEM's environment: LAYERS.json FOLDER.

Each file holds, on a grid of fractional coordinates, the share of the beam on two annular
detectors and the centre of mass. Each layer meets two of the microscopes, so that no one setting
is learnt.
"""

import json
import sys
from pathlib import Path

import abtem
import numpy as np
from ase import Atoms
from scipy import fft

# Slice thickness in Å, kV, then the convergence and the two detectors in mrad
MICROSCOPES = [
    (1.6, 80, 30, (60, 200), (85, 200)),
    (1.6, 100, 28, (55, 190), (75, 190)),
    (1.6, 200, 22, (45, 130), (65, 130)),
    (1.0, 60, 32, (70, 250), (90, 250)),
    (1.0, 300, 21, (40, 104), (60, 104)),
    (0.7, 80, 25, (50, 150), (70, 220)),
]
POINTS, BOX_A = 192, 12.0


def flake(layer):
    """The layer in a square box, with the corner of the cell in its middle."""
    cell = np.array(layer["cell_A"])[:2, :2]
    corner = BOX_A / 2 - cell.sum(axis=0) / 2
    shifts = (np.indices((15, 15)).reshape(2, -1).T - 7) @ cell + corner
    heights = np.array([atom[3] for atom in layer["atoms"]])
    symbols, places = [], []
    for symbol, x, y, z in layer["atoms"]:
        inside = [p for p in shifts + np.array([x, y]) if p.min() > 0 and p.max() < BOX_A]
        symbols += [symbol] * len(inside)
        places += [(*p, z - heights.min() + 0.5) for p in inside]
    return Atoms(symbols, places, cell=(BOX_A, BOX_A, np.ptp(heights) + 1), pbc=True), cell, corner


def simulate(layer, slices, kv, convergence, *detectors):
    atoms, cell, corner = flake(layer)
    potential = abtem.Potential(atoms, gpts=POINTS, slice_thickness=slices).build(lazy=False)
    probe = abtem.Probe(energy=kv * 1e3, semiangle_cutoff=convergence)
    probe.grid.match(potential)
    reach = 2e-3 * convergence / probe.wavelength
    grid = 2 * np.floor(np.linalg.norm(cell, axis=1) * reach).astype(int) + 1
    scan = abtem.CustomScan(np.indices(grid).reshape(2, -1).T / grid @ cell + corner)
    waves = probe.multislice(potential, scan=scan, lazy=False).array
    patterns = (np.abs(fft.fft2(waves)) ** 2).reshape(len(waves), -1)
    patterns /= (np.abs(fft.fft2(probe.build(lazy=False).array)) ** 2).sum()
    k = fft.fftfreq(POINTS, BOX_A / POINTS)
    kx, ky = (axis.ravel() for axis in np.meshgrid(k, k, indexing="ij"))
    mrad = np.hypot(kx, ky) * probe.wavelength * 1e3
    masks = [(mrad >= inner) & (mrad < outer) for inner, outer in detectors]
    masks += [axis * (mrad < 1.5 * convergence) for axis in (kx, ky)]
    signals = (np.array(masks, np.float32) @ patterns.T).reshape(-1, *grid)
    return {"cell": cell, "adf": signals[:2], "com": signals[2:], "aperture": reach / 2}


if __name__ == "__main__":
    abtem.config.set({"fft": "numpy", "diagnostics.progress_bar": False})
    layers, folder = json.loads(Path(sys.argv[1]).read_bytes()), Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for turn, index in np.ndindex(2, len(layers)):
        if not (file := folder / f"{index}-{turn}.npz").exists():
            np.savez(file, **simulate(layers[index], *MICROSCOPES[3 * turn + index % 3]))
