"""One contract over real files of every format."""

import json
import shutil

import numpy as np
import pytest
import tifffile

import nuscope
from nuscope.model.errors import Unreadable

FILES = 71


@pytest.fixture(scope="module")
def entries(corpus):
    listed = json.loads((corpus / "readers.json").read_text())
    assert len(listed) == FILES
    return listed


@pytest.mark.parametrize("index", range(FILES))
def test_loads_right_and_survives_sealing(corpus, entries, index, tmp_path):
    truth = entries[index]
    signals = nuscope.load_all(corpus / truth["path"])
    main, bar = signals[0], signals[0].metadata.databar_rows or 0
    shape = [axis.size + (bar if axis.name == "y" else 0) for axis in main.axes]
    assert shape == truth["shape"] and bar == truth.get("databar_rows", bar)
    for axis, true in zip(main.axes, truth["axes"], strict=True):
        if true.get("check", True):
            assert axis.unit == true["unit"]
            assert axis.scale == pytest.approx(true["scale"] or 1, rel=truth["rtol"])
            assert axis.offset == pytest.approx(true.get("offset", axis.offset), abs=0.01)
    assert bool(main.metadata.calibration_source) == any(axis.unit for axis in main.axes)
    hashed = {item.name for item in main.provenance.steps[0].inputs}
    assert hashed == {name.rpartition("/")[2] for name in (truth["path"], *truth["sidecars"])}
    if "rms_height_nm" in truth:
        assert main.unit == "nm" and main.array.std() == pytest.approx(truth["rms_height_nm"])

    sealed = nuscope.save(signals, tmp_path / "sealed.h5")
    assert nuscope.verify(sealed).intact
    for before, after in zip(signals, nuscope.load_all(sealed), strict=True):
        assert (before.name, before.axes, before.metadata) == (
            after.name,
            after.axes,
            after.metadata,
        )
        assert np.array_equal(before.array, after.array, equal_nan=True)


def test_park_rows_run_as_in_its_own_preview(corpus):
    path = corpus / "readers/SurfaceTopography/example_ps.tiff"
    with tifffile.TiffFile(path) as tiff:
        preview = tiff.pages.first.colormap.sum(axis=0)[tiff.asarray()]
    assert np.corrcoef(nuscope.load(path).array[::2, ::2].ravel(), preview.ravel())[0, 1] > 0.9


@pytest.mark.parametrize(("name", "rows"), [("1k", 77), ("512pix", 34)])
def test_real_zeiss_bars(corpus, name, rows):
    image = nuscope.load(corpus / f"readers/rosettasciio/test_tiff_Zeiss_SEM_{name}.tif")
    assert image.metadata.databar_rows == rows


def test_spectroscopy_settings(corpus):
    eels = nuscope.load(corpus / "readers/rosettasciio/EELS_SI.dm4").metadata
    assert (eels.technique, eels.convergence_mrad, eels.collection_mrad) == ("EELS", 21, 62)
    total, *segments = nuscope.load_all(corpus / "science/eds/EDS-STO.emd")
    assert total.array.sum() == sum(segment.array.sum() for segment in segments)
    assert total.metadata.elevation_deg == pytest.approx(18)


@pytest.mark.parametrize(
    "name", ["test_TEM.bcf", "Elid2Version0.elid", "test1.blo", "EELS_SI.dm4", "HAADFscan.mrc"]
)
def test_half_a_file_is_refused(corpus, tmp_path, name):
    whole = (corpus / "readers/rosettasciio" / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) // 2])
    with pytest.raises(Unreadable, match=name):
        nuscope.load(tmp_path / name)


def test_companions_are_found_by_any_name_or_asked_for(corpus, tmp_path):
    source = corpus / "readers/rosettasciio/64x64_TEM_images_acquire"
    shutil.copy(f"{source}.emi", tmp_path / "é [1].EMI")
    with pytest.raises(Unreadable, match=r"_1\.ser"):
        nuscope.load(tmp_path / "é [1].EMI")
    shutil.copy(f"{source}_1.ser", tmp_path / "é [1]_1.SER")
    assert nuscope.load(tmp_path / "é [1].EMI").shape == (64, 64)


def test_a_merlin_file_with_frames_missing(corpus, tmp_path):
    source = corpus / "readers/rosettasciio/001_4x2_6bit"
    shutil.copy(f"{source}.hdr", tmp_path / "a.hdr")
    (tmp_path / "a.mib").write_bytes(source.with_suffix(".mib").read_bytes()[: 7 * 65920])
    with pytest.raises(Unreadable, match="7 of the 8 frames"):
        nuscope.load(tmp_path / "a.mib")
    (tmp_path / "a.hdr").unlink()
    assert nuscope.load(tmp_path / "a.mib").shape == (7, 256, 256)
