"""Sealing and verifying, beside NUScope 0.5."""

import sys

import numpy as np
import tifffile

from scripts.benchmarks.harness import Row, command_beside, peer_python, time_command, time_python

PEER = "NUScope 0.5"


def run(folder):
    peer = peer_python("nuscope", "nuscope==0.5.0")
    y, x = np.ogrid[:1024, :1024]
    counts = 300 + 200 * np.sin(x / 40) * np.cos(y / 55)
    stack = np.random.default_rng(0).poisson(counts, (64, 1024, 1024)).astype(np.uint16)
    tifffile.imwrite(folder / "stack.tif", stack)
    tifffile.imwrite(folder / "small.tif", stack[0, :256, :256])

    figures = []
    for who, python in (("ours", sys.executable), ("peer", peer)):
        setup = (
            f"import nuscope; nuscope.save(nuscope.load('small.tif'), 'small-{who}.h5'); "
            "stack = nuscope.load('stack.tif')"
        )
        seal = time_python(setup, f"nuscope.save(stack, f'{who}{{repeat}}.h5')", folder, python)
        check = time_python("from nuscope import verify", f"verify('{who}0.h5')", folder, python)
        size = (folder / f"{who}0.h5").stat().st_size / 2**20
        whole = time_command([command_beside(python), "verify", f"small-{who}.h5"], folder)
        figures.append((seal.best, size, check.best, whole))
    names = ("seal 128 MiB", "its size", "verify 128 MiB", "nuscope verify, small, whole process")
    for name, unit, ours, theirs in zip(names, ("s", "MiB", "s", "s"), *figures, strict=True):
        yield Row(name, ours, unit, theirs, PEER)

    tifffile.imwrite(folder / "big.tif", np.tile(stack, (8, 1, 1)))
    time_command([command_beside(sys.executable), "convert", "big.tif", "big.h5"], folder, 1)
    big = time_python("from nuscope import verify", "assert verify('big.h5').intact", folder)
    yield Row("verify 1 GiB", big.best, "s")
    yield Row("verify 1 GiB, peak memory", big.peak_mib, "MiB")
