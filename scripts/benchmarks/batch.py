"""A batch of 1024² images, beside a loop over NUScope 0.5."""

import os
import shutil
import sys

from fixtures.particles import discs
from fixtures.samples import write_imagej
from scripts.benchmarks.harness import Row, command_beside, peer_python, time_command, time_python

FILES, PEER_FILES = 1000, 16


def run(folder):
    (folder / "raw").mkdir()
    for number in range(FILES):
        path = folder / f"raw/{number:04}.tif"
        if number < PEER_FILES:
            write_imagej(path, discs(number, 1024, 300, touching=0.2).image, 2.0)
        else:
            os.link(folder / f"raw/{number % PEER_FILES:04}.tif", path)

    def batch(*options):
        shutil.rmtree(folder / "out", ignore_errors=True)
        words = [command_beside(sys.executable), "batch", "raw", "particles", "--out", "out"]
        return time_command([*words, *options], folder, 1)

    loop = (
        "image = nuscope.load(f'raw/{repeat:04}.tif'); nuscope.save(image, f'{repeat}.h5'); "
        "nuscope.analyze.particles(image, separate=True).to_csv(f'{repeat}.csv')"
    )
    peer = peer_python("nuscope", "nuscope==0.5.0")
    each = time_python("import nuscope", loop, folder, peer, PEER_FILES).best
    both = batch("--workers", "2")
    yield Row(
        "batch of 1,000 (peer: 1,000 × its best of 16)",
        both,
        "s",
        FILES * each,
        "NUScope 0.5",
    )
    one = batch("--workers", "1", "--pattern", "0[01]*") * FILES / 200
    yield Row("batch: two workers over one", one / both, "×")
