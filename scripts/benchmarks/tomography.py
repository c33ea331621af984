"""Phase fractions, tortuosity and SIRT, beside NUScope-TOMO, taufactor and astra."""

import subprocess

import numpy as np

from fixtures import media, tilts
from scripts.benchmarks.harness import Row, peer_python, time_python

SETUP = """
import numpy as np, nuscope
def load(name, first=None):
    values = np.load(name)
    axes = [nuscope.Axis(n, size, 10, "nm") for n, size in zip("zyx", values.shape)]
    return nuscope.Dataset(values, [first or axes[0], *axes[1:]])
"""
NUSCOPE_TOMO = """
import numpy as np
from nuscope_tomo import Volume
from nuscope_tomo.analyze.confidence import rve
labels = Volume(np.load("labels.npy"), kind="labels")
"""
ASTRA = """
import astra, numpy as np
images, angles = np.load("tilts.npy"), np.radians(np.arange(-70, 71, 2.0))
side = images.shape[2]
rays, grid = astra.create_proj_geom("parallel", 1, side, -angles), astra.create_vol_geom(side, side)
projector = astra.create_projector("linear", rays, grid)
def sirt(row):
    return astra.create_reconstruction("SIRT", projector, images[:, row], 100)[1]
"""
SIDE, ROWS = 128, 8


def run(folder):
    rng = np.random.default_rng(0)
    labels = media.three_phases(rng, (200, 200, 200), 3, dark=0.45)
    np.save(folder / "labels.npy", labels)
    np.save(folder / "pores.npy", labels[:96, :96, :96])
    yield from fractions(folder)
    yield from transport(folder)
    yield from reconstruction(folder, rng)


def fractions(folder):
    statement = "nuscope.analyze.phase_fractions(labels)"
    ours = time_python(f"{SETUP}labels = load('labels.npy')", statement, folder)
    peer = peer_python("nuscope-tomo", "nuscope-tomo==0.3.2")
    theirs = time_python(NUSCOPE_TOMO, "rve(labels)", folder, peer, 1)
    yield Row("phase fractions, 200³", ours.best, "s", theirs.best, "NUScope-TOMO 0.3.2")
    yield Row(
        "phase fractions, 200³, first call", ours.first, "s", theirs.best, "NUScope-TOMO 0.3.2"
    )


def transport(folder):
    peer = peer_python("taufactor", "pip")
    # pip, unlike uv, can be set to take PyTorch's CPU build.
    subprocess.run([peer, "-m", "pip", "install", "-q", "torch==2.13.0", "taufactor"], check=True)
    statement = "np.save('ours', nuscope.analyze.tortuosity(pores).values['tortuosity'].value)"
    ours = time_python(f"{SETUP}pores = load('pores.npy')", statement, folder)
    setup = "import numpy as np, taufactor; pores = 1.0 * (np.load('pores.npy') == 0)"
    statement = "np.save('theirs', taufactor.Solver(pores, device='cpu').solve(verbose=False))"
    theirs = time_python(setup, statement, folder, peer, 1)
    yield Row("tortuosity, 96³", ours.best, "s", theirs.best, "taufactor")
    found, expected = (np.load(folder / f"{who}.npy").item() for who in ("ours", "theirs"))
    yield Row("tortuosity, 96³, its value", found, "", expected, "taufactor")


def reconstruction(folder, rng):
    specimen, angles = tilts.cluster(rng, SIDE, 60), np.arange(-70, 71, 2.0)
    np.save(
        folder / "tilts.npy", tilts.noisy(rng, tilts.project(specimen, (ROWS, SIDE), angles), 0.02)
    )
    setup = f"{SETUP}series = load('tilts.npy', nuscope.Axis('tilt', 71, 2, 'deg', -70))"
    ours = time_python(
        setup, "np.save('ours', nuscope.analyze.reconstruct(series).data.array)", folder
    )
    statement = f"np.save('theirs', np.stack([sirt(row) for row in range({ROWS})], 1))"
    theirs = time_python(ASTRA, statement, folder, peer_python("astra", "astra-toolbox"), 1)
    yield Row(
        f"SIRT, {ROWS} slices of {SIDE}², 100 iterations", ours.best, "s", theirs.best, "astra"
    )
    truth = tilts.density(specimen, (SIDE, ROWS, SIDE)).ravel()
    found, expected = (
        np.corrcoef(np.load(folder / f"{who}.npy").ravel(), truth)[0, 1]
        for who in ("ours", "theirs")
    )
    yield Row("SIRT, correlation with the truth", found, "", expected, "astra")
