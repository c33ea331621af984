"""Spectra, lattices, atom columns and structures, beside NUScope 0.5 and Atomap."""

import sys

import numpy as np
import tifffile

from fixtures import crystals
from fixtures.samples import write_imagej
from scripts.benchmarks.harness import Row, command_beside, peer_python, time_command, time_python

ATOMAP = (
    "lattice = am.Sublattice(am.get_atom_positions(image, 6), image.data); "
    "lattice.find_nearest_neighbors(); "
    "lattice.refine_atom_positions_using_center_of_mass(show_progressbar=False); "
    "lattice.refine_atom_positions_using_2d_gaussian(show_progressbar=False)"
)


def run(folder):
    columns = crystals.columns(0, crystals.cell_vectors(16, 16, 90, 20), jitter=0.3).image
    write_imagej(folder / "512.tif", columns, 0.02)
    write_imagej(folder / "2048.tif", np.tile(columns, (4, 4)), 0.02)
    write_imagej(folder / "256.tif", columns[:256, :256], 0.02)
    np.save(folder / "256.npy", columns[:256, :256].astype(float))
    rings = crystals.rings(0, 40 / crystals.GOLD_NM, (500.3, 520.6), (1024, 1024), width=2.5)
    tifffile.imwrite(folder / "1024.tif", rings)
    layer = crystals.monolayer(0, 3.16, [(0, 0, [42]), (1 / 3, 2 / 3, [16, 16])], side=512)
    write_imagej(folder / "layer.tif", layer, 0.012)

    def timed(file, call, python=sys.executable):
        setup = f"import nuscope; from nuscope import analyze; image = nuscope.load('{file}.tif')"
        return time_python(setup, f"analyze.{call}", folder, python, repeats=7).best

    peer = peer_python("nuscope", "nuscope==0.5.0")
    for file, op in (("512", "fft"), ("2048", "fft"), ("1024", "radial_profile")):
        call = f"{op}(image)"
        yield Row(f"{op}, {file}²", timed(file, call), "s", timed(file, call, peer), "NUScope 0.5")
    setup = "import numpy, atomap.api as am, hyperspy.api as hs; "
    setup += "image = hs.signals.Signal2D(numpy.load('256.npy'))"
    atomap = time_python(setup, ATOMAP, folder, peer_python("atomap", "atomap"), repeats=2).best
    yield Row("atoms, 256 columns", timed(256, "atoms(image)"), "s", atomap, "Atomap")
    yield Row("atoms, 1,024 columns", timed(512, "atoms(image)"), "s")
    yield Row("lattice, 512²", timed(512, "lattice(image)"), "s")
    yield Row("structure, 512²", timed("layer", "structure(image, 'Mo S')"), "s")
    words = [
        command_beside(sys.executable),
        "analyze",
        "layer.tif",
        "structure",
        "--elements",
        "Mo,S",
    ]
    yield Row("nuscope analyze structure, 512², whole process", time_command(words, folder, 3), "s")
