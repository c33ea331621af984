"""A large X-ray map and single spectra, beside exspy."""

import numpy as np

from fixtures import eds, eels
from scripts.benchmarks.harness import Row, peer_python, time_python

SIDE, PEER_PIXELS = 256, 48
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
PEER = f"""
import numpy as np, exspy
signal = exspy.signals.EDSSEMSpectrum(np.load("cube.npy", mmap_mode="r")[0, :{PEER_PIXELS}] * 1.0)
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
    # Its linear fit is its fastest. It takes one pixel at a time, so a few stand for all.
    fit = "model.multifit(optimizer='lstsq', show_progressbar=False)"
    peer = time_python(PEER, fit, folder, peer_python("exspy", "exspy"), repeats=2)
    scaled = peer.best * SIDE**2 / PEER_PIXELS
    name = "eds_phase_map, 256 × 256 × 2048"
    yield Row(f"{name}, first run", ours.first, "s", scaled, f"exspy (from {PEER_PIXELS} pixels)")
    yield Row(f"{name}, peak memory", ours.peak_mib, "MiB")
    for op, data in (("eds_quantify", "xrays"), ("eels_edges", "core")):
        timing = time_python(OURS, f"nuscope.analyze.{op}({data})", folder, repeats=1)
        yield Row(f"{op}, one spectrum, first run", timing.first, "s")
