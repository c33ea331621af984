"""Everyday operations: speed beside NUScope 0.5."""

from fixtures.particles import discs
from fixtures.samples import write_imagej
from scripts.benchmarks.harness import Row, peer_python, time_python

_SETUP = "import nuscope; image = nuscope.load('a.tif')"
_CALLS = {
    "stats(image)": None,
    "crop(image, (10, 400), (20, 500))": None,
    "bin(image, 2)": "bin_image(image, 2)",
    "calibrate(image, 2, 'a scale bar')": None,
    "line_profile(image, (10, 20), (400, 500), width_px=5)": (
        "line_profile(image, (10, 20), (400, 500), width=5)"
    ),
    "threshold(image)": None,
    "denoise(image)": None,
    "denoise(image, 'gaussian')": None,
    "denoise(image, 'median')": None,
    "subtract_background(image)": None,
    "particles(image)": "particles(image, separate=True)",
}
"""Our calls, and the peer's where they are spelt otherwise."""


def run(folder):
    peer = peer_python("nuscope", "nuscope==0.5.0")
    for size in (512, 2048):
        write_imagej(folder / "a.tif", discs(1, size, size // 8, noise=0.2, shading=0.3).image, 1)
        for call, spelt in _CALLS.items():
            ours = time_python(_SETUP, f"nuscope.analyze.{call}", folder, repeats=4)
            theirs = time_python(_SETUP, f"nuscope.analyze.{spelt or call}", folder, peer, 2)
            yield Row(f"{call}, {size}²", ours.best, "s", theirs.best, "NUScope 0.5")
            yield Row("the same, first call", ours.first, "s", theirs.first, "NUScope 0.5")
            yield Row("the same, with import and load", ours.cold, "s", theirs.cold, "NUScope 0.5")
