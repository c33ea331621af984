import numpy as np
import pytest
import tifffile
from hypothesis import assume, given
from hypothesis import strategies as st

from fixtures.datasets import calibrated
from nuscope.analyze import tortuosity
from nuscope.analyze.tomography.kernels.diffusion import spanning
from nuscope.model.errors import Declined, MissingInput


def dense_diffusivity(mask, step):
    """From the flux through the inlet, with every equation written out."""
    cells = {cell: at for at, cell in enumerate(map(tuple, np.argwhere(mask)))}
    matrix, inlet = np.zeros((len(cells),) * 2), np.zeros(len(cells))
    for cell, at in cells.items():
        inlet[at] = 2 * (cell[0] == 0)
        matrix[at, at] += inlet[at] + 2 * (cell[0] == len(mask) - 1)
        for offset, length in zip(np.eye(3, dtype=int), step, strict=True):
            if (other := cells.get(tuple(cell + offset))) is not None:
                matrix[np.ix_([at, other], [at, other])] += (2 * np.eye(2) - 1) * (
                    step[0] / length
                ) ** 2
    return inlet @ (1 - np.linalg.lstsq(matrix, inlet)[0]) * len(mask) / mask[0].size


@given(st.tuples(*[st.integers(1, 6)] * 3), st.tuples(*[st.floats(1, 3)] * 3), st.integers(0, 99))
def test_it_equals_a_dense_solution(shape, step, seed):
    labels = np.random.default_rng(seed).random(shape) > 0.7
    assume(spanning(~labels).any())
    found = tortuosity(calibrated(labels, step), phase=0).values["relative_diffusivity"].value
    assert found == pytest.approx(dense_diffusivity(~labels, step), rel=1e-3)


def test_straight_channels_give_one_along_them_and_nothing_across():
    labels = calibrated(np.indices((12, 13, 30))[1] // 3 % 2)
    assert tortuosity(labels, axis="x").values["tortuosity"].value == pytest.approx(1)
    with pytest.raises(Declined, match="does not connect"):
        tortuosity(labels, axis="y")


def test_an_unknown_thickness_is_asked_for(dataset):
    with pytest.raises(MissingInput, match="slice thickness"):
        tortuosity(dataset(np.zeros((4, 4, 4)), unit=(None, "nm", "nm")))


def test_the_electrode_agrees_with_taufactor(corpus):
    labels = calibrated(tifffile.imread(corpus / "science/volume/electrode.tiff"))
    assert tortuosity(labels).values["tortuosity"].value == pytest.approx(2.0772, rel=1e-3)
