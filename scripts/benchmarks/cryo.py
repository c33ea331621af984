"""Cryo-EM at the sizes that users bring. `cryo_relion` times classification beside RELION."""

import numpy as np

from fixtures import cryo
from scripts.benchmarks.harness import Row, time_python


def run(folder):
    cryo.write_mrc(folder / "rings.mrc", cryo.thon_image(0, 4096, 0.11, 1800, 1720, 40), 0.11)
    cryo.write_mrc(folder / "field.mrc", cryo.micrograph(0, 4096, 0.11, 14, 300)[0], 0.11)
    frames = cryo.movie(0, 1024, 0.11, 10, 40, frames=20, dose=1)[0]
    cryo.write_mrc(folder / "movie.mrcs", np.tile(frames, (1, 4, 4)), 0.11)
    cryo.write_mrc(folder / "atlas.mrc", cryo.atlas(0, 2048, 90)[0], 400)
    jobs = {
        "ctf, 4096²": ("rings.mrc", "ctf(data, 300, 2.7, 0.1)"),
        "pick, 4096²": ("field.mrc", "pick(data, 14)"),
        "motion_correct, 20 frames of 4096²": ("movie.mrcs", "motion_correct(data, 1.5, 300)"),
        "atlas_qc, 2048²": ("atlas.mrc", "atlas_qc(data, 320)"),
    }
    for name, (file, call) in jobs.items():
        setup = f"import nuscope; data = nuscope.load('{file}')"
        timing = time_python(setup, f"nuscope.analyze.{call}", folder, repeats=2)
        yield Row(name, timing.best, "s")
        yield Row(f"{name}, first call", timing.first, "s")
