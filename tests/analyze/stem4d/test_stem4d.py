import numpy as np
import pytest
from scipy import ndimage

from fixtures.stem4d import scan
from nuscope import Dataset, load
from nuscope.analyze import center_of_mass, figures, parallax, virtual_image
from nuscope.io.lazy import flat_file
from nuscope.model.arrays import LazyArray
from nuscope.model.errors import Declined, MissingInput

NAMES, UNITS = ("y", "x", "ky", "kx"), ("nm", "nm", "1/nm", "1/nm")


@pytest.fixture
def calibrated(dataset):
    def make(made, counts=None):
        scales = (made.step_nm, made.step_nm, made.per_nm, made.per_nm)
        return dataset(made.counts if counts is None else counts, scales, UNITS, NAMES)

    return make


def test_sums_are_exact_and_do_not_overflow(dataset):
    counts = np.random.default_rng(0).integers(60000, 65536, (5, 7, 64, 48), np.uint16)
    on_disk = Dataset(LazyArray(counts), dataset(counts, unit=None, names=NAMES).axes)
    image = virtual_image(on_disk, inner_px=5, outer_px=20, center_px=(30, 22)).data.array
    y, x = np.ogrid[-30:34, -22:26]
    ring = (y**2 + x**2 >= 25) & (y**2 + x**2 <= 400)
    assert np.array_equal(image, counts[:, :, ring].sum(axis=2))


@pytest.mark.parametrize("dtype", ["<u1", ">u2", "<f4"])
def test_a_file_is_summed_through_its_map(dataset, tmp_path, dtype):
    counts = np.random.default_rng(1).integers(100, 200, (6, 5, 20, 24)).astype(dtype)
    counts.tofile(tmp_path / "scan.raw")
    mapped = flat_file(tmp_path / "scan.raw", 0, counts.shape, dtype)
    on_disk = Dataset(mapped, dataset(counts, unit=None, names=NAMES).axes)
    image = virtual_image(on_disk, outer_px=6, center_px=(9, 12)).data.array
    y, x = np.ogrid[-9:11, -12:12]
    assert np.array_equal(image, counts[:, :, y**2 + x**2 <= 36].sum(axis=2))


def test_the_disc_is_found_and_atoms_are_bright_in_dark_field(calibrated):
    made = scan(1, strength=1.0, dose=2e5)
    counts = np.roll(made.counts, (2, -1), (2, 3))
    counts[:, :, 3, 5] = 60000
    result = virtual_image(calibrated(made, counts), "adf")
    found = [result.values[name].value for name in ("center_y", "center_x", "disc_radius")]
    assert found == pytest.approx([18, 15, 15 / 1.9687 / made.per_nm], abs=0.1)
    assert np.corrcoef(result.data.array.ravel(), made.phase.ravel())[0, 1] > 0.5
    assert result.values["mean"].value < 20000 and "1 hot" in result.warnings[0]
    assert figures.png(result, 300).startswith(b"\x89PNG")


@pytest.mark.parametrize("rotation", [0, 37, -120])
def test_the_integrated_centre_of_mass_is_the_phase(calibrated, rotation):
    made = scan(2, rotation_deg=rotation, dose=3e5)
    counts = made.counts.astype(np.float32)
    wander = np.linspace(0, 0.6, 32)[:, None, None, None]
    counts = counts * (1 - wander) + np.roll(counts, 1, 3) * wander
    counts[:, :, 28, 3] = np.nan
    result = center_of_mass(calibrated(made, counts))
    assert result.values["rotation"].value == pytest.approx(rotation, abs=1)
    assert result.values["descan"].value == pytest.approx(0.6, abs=0.1)
    assert np.corrcoef(result.data.array.ravel(), made.phase.ravel())[0, 1] > 0.9
    assert result.data.array.std() == pytest.approx(made.phase.std(), rel=0.15)


def test_a_vacuum_has_no_rotation_and_no_defocus(calibrated):
    vacuum = calibrated(scan(3, strength=0))
    result = center_of_mass(vacuum)
    assert result.values["rotation"].value is None and "noise" in result.warnings[0]
    assert figures.png(result, 300).startswith(b"\x89PNG")
    with pytest.raises(Declined, match="no common detail"):
        parallax(vacuum, voltage_kv=300)


@pytest.mark.parametrize(("defocus", "rotation"), [(20, 0), (-14, 30)])
def test_parallax_measures_defocus(calibrated, defocus, rotation):
    made = scan(4, 48, 48, defocus_nm=defocus, rotation_deg=rotation, step_px=2)
    result = parallax(calibrated(made), voltage_kv=300)
    assert result.values["defocus"].value == pytest.approx(defocus, rel=0.01)
    assert result.values["rotation"].value == pytest.approx(rotation, abs=0.5)
    assert result.data.array.std() > 1.5 * result.extras["unaligned"].array.std()
    assert figures.png(result, 300).startswith(b"\x89PNG")
    with pytest.raises(MissingInput, match="voltage"):
        parallax(calibrated(made))


@pytest.mark.parametrize("operation", [virtual_image, center_of_mass, parallax])
@pytest.mark.parametrize("level", [0, 0.05, 5, np.nan])
def test_patterns_without_a_beam_are_declined(dataset, operation, level):
    counts = np.random.default_rng(0).poisson(np.nan_to_num(level), (16, 16, 24, 24)) + 0 * level
    with pytest.raises(Declined, match="no bright-field disc"):
        operation(dataset(counts, 1, UNITS, NAMES))


def test_a_saturated_beam_is_found_on_its_halo(corpus):
    values = virtual_image(load(corpus / "readers/rosettasciio/test1.blo")).values
    assert (values["center_y"].value, values["center_x"].value) == pytest.approx((72, 73), abs=3)


def test_a_glare_at_the_detectors_edge_is_no_disc(corpus):
    with pytest.raises(Declined, match="whole on the detector"):
        virtual_image(load(corpus / "readers/rosettasciio/001_4x2_6bit.mib"))


def test_a_disc_may_touch_the_detectors_edge_but_not_cross_it(dataset):
    y, x = np.indices((48, 48))
    touching, cut = (
        dataset(np.tile(100 * (np.hypot(y - 24, x - at) < 12), (4, 4, 1, 1)), 1, UNITS, NAMES)
        for at in (11.5, 7)
    )
    assert virtual_image(touching).values["center_x"].value == pytest.approx(11.5, abs=0.1)
    with pytest.raises(Declined, match="whole on the detector"):
        virtual_image(cut)
    by_hand = virtual_image(cut, center_px=(24, 7), outer_px=5)
    assert by_hand.values["disc_radius"].value is None and by_hand.values["mean"].value == 8100


def test_the_interval_of_the_mean_holds_on_a_field_of_few_atoms(dataset):
    rng, covered = np.random.default_rng(8), []
    for _ in range(200):
        atoms = ndimage.gaussian_filter(1.0 * (rng.random((64, 64)) < 0.012), 3)[16:48, 16:48]
        patterns = dataset(np.tile(atoms[..., None, None], (3, 3)), 1, UNITS, NAMES)
        low, high = virtual_image(patterns, outer_px=0.5).values["mean"].ci95
        covered.append(low < 0.012 < high)
    assert np.mean(covered) > 0.9
