"""4D-STEM on a scan of 4 GiB: speed and memory beside LiberTEM, with its two threads."""

import numpy as np

from fixtures.stem4d import scan
from scripts.benchmarks.harness import Row, peer_python, time_python

_SHAPE = (256, 512, 128, 128)
_OURS = """import nuscope
raw = nuscope.load('scan.npy')
scan = nuscope.analyze.calibrate(raw, 0.06, 'simulated', reciprocal_pixel_per_nm=0.35)"""
_THEIRS = """import libertem.api, libertem.udf.com, libertem.udf.masks, libertem.masks
context = libertem.api.Context.make_with('threads')
scan = context.load('npy', path='scan.npy')
ring = lambda: libertem.masks.ring(64, 64, 128, 128, radius=60, radius_inner=26)"""
_CALLS = {
    "virtual_image": ("inner_px=26, outer_px=60", "libertem.udf.masks.ApplyMasksUDF([ring])"),
    "center_of_mass": ("", "libertem.udf.com.CoMUDF.with_params()"),
    "parallax": ("voltage_kv=300", None),
}


def _write(path):
    """A small simulated scan, repeated, with its patterns enlarged and framed."""
    small = scan(1, 32, 48, step_px=2, defocus_nm=15).counts
    tile = np.pad(small.repeat(2, 2).repeat(2, 3), ((0, 0), (0, 0), (16, 16), (16, 16)))
    with open(path, "wb") as file:
        header = {"descr": "<u2", "fortran_order": False, "shape": _SHAPE}
        np.lib.format.write_array_header_1_0(file, header)
        for row, _ in np.ndindex(_SHAPE[0], _SHAPE[1] // 32):
            tile[row % 32].tofile(file)


def run(folder):
    _write(folder / "scan.npy")
    peer = peer_python("libertem", "libertem==0.16.0")
    for name, (arguments, udf) in _CALLS.items():
        ours = time_python(_OURS, f"nuscope.analyze.{name}(scan, {arguments})", folder, repeats=3)
        theirs = udf and time_python(_THEIRS, f"context.run_udf(scan, {udf})", folder, peer, 2)
        for what, field, unit in (
            (f"{name}, 4 GiB scan", "best", "s"),
            ("the same, first call", "first", "s"),
            ("the same, with import and load", "cold", "s"),
            ("the same, peak memory", "peak_mib", "MiB"),
        ):
            beside = theirs and getattr(theirs, field)
            yield Row(what, getattr(ours, field), unit, beside, "LiberTEM 0.16")
