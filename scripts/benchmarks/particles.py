"""Particle sizing: speed beside NUScope 0.5."""

import tifffile

from fixtures.particles import discs
from scripts.benchmarks.harness import Row, peer_python, time_python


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
    yield Row("the same, with import", ours.cold, "s", theirs.cold, "NUScope 0.5")
