"""Files that NUScope 0.5.0 itself wrote, from a simulated image."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import nuscope
from fixtures.particles import discs

SAMPLES = Path(__file__).parents[2] / "fixtures/sealed/nuscope-0.5"


@pytest.fixture
def signed(tmp_path):
    return Path(shutil.copy(SAMPLES / "signed.nxs", tmp_path))


def test_it_verifies_with_a_note_and_its_key_can_be_trusted(signed, cli):
    assert nuscope.verify(SAMPLES / "unsigned.nxs").status == "unsigned"
    report = nuscope.verify(signed)
    with h5py.File(signed) as file:
        assert report.seal_id == file.attrs["nuscope_seal"]
    assert report.status == "unknown-signer" and "uncovered" in report.warnings[0]
    cli("identity", "trust", SAMPLES / "key.json")
    assert nuscope.verify(signed).status == "trusted"


def test_only_covered_parts_are_loaded(signed):
    with h5py.File(signed, "r+") as file:
        file["entry/data/x"][...] *= 2
    image = nuscope.load(signed)
    np.testing.assert_array_equal(image.data, discs(1, 96, 4).image)
    assert [(a.name, a.scale, a.unit) for a in image.axes] == [("y", 2.5, "nm"), ("x", 2.5, "nm")]
    assert image.metadata.voltage_kv == 5


@pytest.mark.parametrize(
    ("part", "old", "new"),
    [
        ("axes", "2.5", "3.5"),
        ("metadata", "5.0", "6.0"),
        ("original_metadata", "5000", "6000"),
        ("provenance", "sem.tif", "tem.tif"),
        ("seal", "Sample key", "Other key"),
        ("seal", "{", "["),
    ],
)
def test_edited_documents_are_tampering(signed, part, old, new):
    with h5py.File(signed, "r+") as file:
        stored = file[f"entry/nuscope/{part}"]
        stored[()] = stored[()].decode().replace(old, new)
    assert nuscope.verify(signed).status == "tampered"


def test_edited_values_are_tampering(signed):
    with h5py.File(signed, "r+") as file:
        file["entry/data/data"][3, 3] += 1
    assert nuscope.verify(signed).problems == ("/entry/data/data has changed values",)


def test_its_signer_shows_in_what_is_made_from_it(signed, identity, cli):
    made = cli("analyze", signed, "particles")[1]
    (stage,) = cli("verify", made["file"])[1]["ancestors"]
    assert (made["input_status"], stage["signatures"][0]["name"]) == (
        "unknown-signer",
        "Sample key",
    )


def test_a_colour_picture_verifies_and_loads():
    assert nuscope.verify(SAMPLES / "colour.nxs").status == "unsigned"
    red, green, _ = nuscope.load_all(SAMPLES / "colour.nxs")[1:]
    assert (red.array.tolist(), green.array.tolist()) == ([[0, 3], [6, 9]], [[1, 4], [7, 10]])


def test_a_large_array_stays_on_disk(signed, monkeypatch):
    monkeypatch.setattr("nuscope.seal.legacy.LAZY_BYTES", 100)
    image = nuscope.load(signed)
    assert not isinstance(image.data, np.ndarray)
    np.testing.assert_array_equal(image.data[5], discs(1, 96, 4).image[5])
