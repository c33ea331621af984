"""AFM repair of a 1024² scan."""

import numpy as np

from fixtures.afm_scans import islands, scanned
from fixtures.samples import write_imagej
from scripts.benchmarks.harness import Row, time_python


def run(folder):
    write_imagej(folder / "scan.tif", scanned(1, islands(1, 1024)).astype(np.float32), 2.0)
    setup = "import nuscope; scan = nuscope.load('scan.tif')"
    for op in ("afm_diagnose", "afm_level", "roughness"):
        yield Row(
            f"{op}, 1024²", time_python(setup, f"nuscope.analyze.{op}(scan)", folder).best, "s"
        )
