"""AFM repair and roughness of a 1024² scan, beside surfalize, which diagnoses nothing."""

import numpy as np

from fixtures.afm_scans import islands, scanned
from fixtures.samples import write_imagej
from scripts.benchmarks.harness import Row, peer_python, time_python

OURS = "import nuscope; scan = nuscope.load('scan.tif')"
THEIRS = "import numpy, surfalize; heights = numpy.load('scan.npy')"
# A surface remembers its parameters, so each call gets a new one.
NEAREST = {
    "afm_level": "surfalize.Surface(heights, 1, 1).detrend_polynomial(2)",
    "roughness": "surfalize.Surface(heights, 1, 1)"
    ".roughness_parameters(['Sa', 'Sq', 'Sz', 'Ssk', 'Sku'])",
}


def run(folder):
    heights = scanned(1, islands(1, 1024)).astype(np.float32)
    write_imagej(folder / "scan.tif", heights, 2.0)
    np.save(folder / "scan.npy", heights.astype(float))
    diagnosis = time_python(OURS, "nuscope.analyze.afm_diagnose(scan)", folder)
    yield Row("afm_diagnose, 1024²", diagnosis.best, "s")
    for op, statement in NEAREST.items():
        ours = time_python(OURS, f"nuscope.analyze.{op}(scan)", folder)
        theirs = time_python(THEIRS, statement, folder, peer_python("surfalize", "surfalize"))
        yield Row(f"{op}, 1024²", ours.best, "s", theirs.best, "surfalize")
        yield Row(f"{op}, 1024², with imports", ours.cold, "s", theirs.cold, "surfalize")
