"""Everyday operations: speed beside NUScope 0.5."""

from fixtures.particles import discs
from fixtures.samples import write_imagej
from scripts.benchmarks.harness import Row, peer_python, time_python


def run(folder):
    peer = peer_python("nuscope", "nuscope==0.5.0")
    for size in (512, 2048):
        write_imagej(folder / "a.tif", discs(1, size, size // 8, noise=0.2, shading=0.3).image, 1)
        setup = "import nuscope; image = nuscope.load('a.tif')"
        for name in ("denoise", "subtract_background"):
            call = f"nuscope.analyze.{name}(image)"
            ours = time_python(setup, call, folder, repeats=4)
            theirs = time_python(setup, call, folder, peer, repeats=2)
            yield Row(f"{name}, {size}²", ours.best, "s", theirs.best, "NUScope 0.5")
            yield Row("the same, first call", ours.first, "s", theirs.first, "NUScope 0.5")
