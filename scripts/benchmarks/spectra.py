"""A large X-ray map and single spectra, beside exspy."""

import numpy as np

from fixtures import eds, eels
from scripts.benchmarks.harness import Row, peer_python, time_python

SIDE = 256
# Its optimiser, and on how many rows and columns it is timed: the whole map would take too long
# with the first, and several GiB with the second.
PEER_FITS = {"default": ("lm", 4, 16), "linear": ("lstsq", 32, SIDE)}
OURS = """
import numpy as np, nuscope
from nuscope import Axis, Dataset
from nuscope.model.metadata import Metadata
known = Metadata(technique="EDS", voltage_kv=15, elevation_deg=35)
cube = np.load("cube.npy")
axes = [Axis("y", 256), Axis("x", 256), Axis("energy", 2048, 10, "eV", 5)]
xrays = Dataset(cube.sum(axis=(0, 1)), axes[2:], metadata=known)
cube = Dataset(cube, axes, metadata=known)
energies, counts = np.load("core.npy")
core = Dataset(counts, [Axis("energy", len(counts), 0.5, "eV", energies[0])])
"""
PEER = """
import numpy as np, exspy
signal = exspy.signals.EDSSEMSpectrum(np.load("cube.npy", mmap_mode="r")[:{rows}, :{columns}] * 1.0)
axis = signal.axes_manager[-1]
axis.scale, axis.offset, axis.units = 0.01, 0.005, "keV"
signal.set_microscope_parameters(beam_energy=15)
signal.add_elements(["O", "Mg", "Si", "S", "Ca", "Fe"])
model = signal.create_model()
"""


def run(folder):
    labels = eds.grains(1, SIDE, 3, count=40)
    np.save(folder / "cube.npy", eds.cube(1, np.eye(3)[labels], channels=2048).data)
    core = eels.core_loss(1, ["Ti", "O", "Mn"], snr=100)
    np.save(folder / "core.npy", [core.axes[0].positions(), core.data])

    ours = time_python(OURS, "nuscope.analyze.eds_phase_map(cube)", folder, repeats=1)
    name = "eds_phase_map, 256 × 256 × 2048"
    python = peer_python("exspy", "exspy")
    for kind, (optimizer, rows, columns) in PEER_FITS.items():
        fit = f"model.multifit(optimizer='{optimizer}', show_progressbar=False)"
        peer = time_python(PEER.format(rows=rows, columns=columns), fit, folder, python, repeats=1)
        scaled = peer.best * SIDE**2 / (rows * columns)
        peer_name = f"exspy's {kind} fit alone, scaled from {rows * columns} pixels"
        yield Row(f"{name}, first run, beside a {kind} fit", ours.first, "s", scaled, peer_name)
    yield Row(f"{name}, peak memory", ours.peak_mib, "MiB")
    for op, data in (("eds_quantify", "xrays"), ("eels_edges", "core")):
        timing = time_python(OURS, f"nuscope.analyze.{op}({data})", folder, repeats=1)
        yield Row(f"{op}, one spectrum, first run", timing.first, "s")
