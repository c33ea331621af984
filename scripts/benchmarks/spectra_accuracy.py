"""EELS and EDS against simulations, exspy's cross-sections and, if it is there, the corpus."""

import os
import subprocess
from pathlib import Path

import numpy as np

import nuscope
from fixtures import eds, eels
from fixtures.k_ratios import calculated_over_measured
from scripts.benchmarks.harness import Row, peer_python

# Two elements, the voltage in kV, the angles in mrad, and the range in eV.
PAIRS = [
    ("B", "N", 200, 10, 20, 130, 600),
    ("C", "O", 100, 0, 10, 220, 750),
    ("N", "O", 300, 25, 13, 330, 750),
    ("O", "Mg", 200, 30, 60, 430, 1600),
    ("O", "Al", 60, 20, 40, 430, 1900),
]
PEER = f"""
import numpy as np
from exspy.components import EELSCLEdge
for *pair, kv, alpha, beta, low, high in {PAIRS}:
    edges = [EELSCLEdge(element + "_K", GOS="hydrogenic") for element in pair]
    for edge in edges:
        edge.energy_scale = 0.5
        edge.set_microscope_parameters(kv, alpha, beta, 0.5)
    np.save("".join(pair), [edge.function(np.arange(low, high, 0.5)) for edge in edges])
"""
COMPOUNDS = (
    "Pb,S Mo,S Ba,Ti,O Ti,N W,Si Zr,O,Y Ga,As In,P Au,Ag,Cu Ni,Cr,Fe,Mo Na,Al,Si,O Zn,O Ca,P,O,F "
    "Cd,Te La,Mn,Sr,O Bi,Se Ta,C B,N Sn,Pb Al Nd,Fe K,Cl Ti,Al,V U,O Pt,Zr Ce,O Ge,Sb,Te Hf,O,Si"
)


def f1(pairs):
    return 2 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)


def edge_trial(seed, snr):
    rng, names = np.random.default_rng(seed), list(eels.EDGES)
    middle = rng.integers(len(names))
    truth = rng.choice(names[max(middle - 4, 0) : middle + 5], rng.integers(1, 4), False).tolist()
    look = {"counts": 10 ** rng.uniform(3, 5.5), "exponent": rng.uniform(2.3, 4)}
    spectrum = eels.core_loss(seed, truth, snr, rng.uniform(-10, 10), **look)
    return set(truth), set(nuscope.analyze.eels_edges(spectrum).table["element"])


def false_alarm(seed):
    rng = np.random.default_rng(seed)
    look = {"start": rng.uniform(80, 900), "step": rng.choice([0.25, 0.5, 1])}
    look |= {"counts": 10 ** rng.uniform(2, 6), "exponent": rng.uniform(2, 4.5)}
    return nuscope.analyze.eels_edges(eels.core_loss(seed, [], **look)).rows > 0


def ratio_errors(folder, thickness):
    for first, second, kv, alpha, beta, low, high in PAIRS:
        shapes, energies = np.load(folder / f"{first}{second}.npy"), np.arange(low, high, 0.5)
        loss, kernel = eels.low_loss(thickness, 22, 10, step=0.5, channels=600)
        edged = np.convolve([0.25, 0.375] @ shapes / shapes.max(), kernel / kernel.sum())
        mean = 1e6 * (edged[20 : 20 + len(energies)] + (energies / low) ** -3)
        core = eels.as_dataset(np.random.default_rng(0).poisson(mean), energies)
        result = nuscope.analyze.eels_quantify(
            core, [first, second], eels.as_dataset(kernel, loss), kv, alpha, beta
        )
        yield abs(result.values[f"{second}_to_{first}"].value / 1.5 - 1)


def xray_trial(seed, names):
    rng = np.random.default_rng(seed)
    mix = {name: rng.uniform(0.2, 1) for name in names.split(",")}
    detector = {"resolution": rng.uniform(125, 150), "offset": rng.uniform(-25, 25)}
    detector |= {"gain": rng.uniform(0.995, 1.005), "pile_up": rng.uniform(0, 0.02)}
    kv = rng.choice([10, 15, 20, 30, 200]).item()
    spectrum = eds.spectrum(seed, mix, 10 ** rng.uniform(4.7, 6.5), kv, **detector)
    return set(mix), set(nuscope.analyze.eds_identify(spectrum).table["element"])


def run(folder):
    for snr, trials in ((10, 100), (300, 30)):
        pairs = [edge_trial(1000 + seed, snr) for seed in range(trials)]
        yield Row(f"EELS element F1 at a signal-to-noise of {snr}, {trials} spectra", f1(pairs), "")
    alarms = np.mean([false_alarm(1000 + seed) for seed in range(500)])
    yield Row("EELS false alarms, 500 backgrounds", 100 * alarms, "%")
    subprocess.run([peer_python("exspy", "exspy"), "-c", PEER], cwd=folder, check=True)
    for thickness in (0.01, 0.8):
        worst = 100 * max(ratio_errors(folder, thickness))
        yield Row(f"K-edge ratios against exspy at t/λ = {thickness}, worst of 5", worst, "%")
    pairs = [xray_trial(1000 + at, names) for at, names in enumerate(COMPOUNDS.split())]
    yield Row(f"EDS element F1, {len(pairs)} compounds", f1(pairs), "")
    if corpus := os.environ.get("NUSCOPE_CORPUS"):
        ratios = calculated_over_measured(Path(corpus))
        yield Row("826 k-ratios, calculated ÷ measured, mean", ratios.mean(), "")
        yield Row("826 k-ratios, standard deviation", 100 * ratios.std(), "%")
