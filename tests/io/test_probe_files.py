import numpy as np
import pytest
from gwyfile.objects import GwyContainer, GwyDataField, GwySIUnit

import nuscope
from fixtures.vendors import write_nanonis, write_nanoscope, write_park

COUNTS = np.arange(200).reshape(10, 20) - 50
HEIGHTS_NM = COUNTS / 100


def write_gwy(path, heights_nm, pixel_nm):
    def field(values, unit):
        units = {"si_unit_xy": GwySIUnit(unitstr="m"), "si_unit_z": GwySIUnit(unitstr=unit)}
        return GwyDataField(values, xreal=20e-9 * pixel_nm, yreal=10e-9 * pixel_nm, **units)

    channels = {"/0/data": field(heights_nm * 9, "deg"), "/1/data": field(heights_nm * 1e-9, "m")}
    GwyContainer(channels | {"/0/data/title": "Phase", "/1/data/title": "Height"}).tofile(str(path))
    return path


@pytest.mark.parametrize(
    "write",
    [
        lambda folder: write_nanoscope(folder / "a.007", COUNTS),
        lambda folder: write_nanoscope(folder / "a.SPM", COUNTS, version="0x09400202"),
        lambda folder: write_nanonis(folder / "a.sxm", HEIGHTS_NM, 100),
        lambda folder: write_park(folder / "a.tiff", HEIGHTS_NM, 100),
        lambda folder: write_gwy(folder / "a.gwy", HEIGHTS_NM, 100),
    ],
)
def test_height_comes_first_in_nm_with_the_top_row_first(tmp_path, write):
    height = nuscope.load(write(tmp_path))
    assert (height.unit, height.metadata.technique) == ("nm", "AFM")
    assert [axis.scale for axis in height.axes] == pytest.approx([100, 100])
    assert height.array == pytest.approx(HEIGHTS_NM, abs=1e-6)


@pytest.mark.parametrize(
    ("settings", "steps_nm"),
    [
        ({"scan_size": "400 200 pm"}, (0.02, 0.02)),
        ({"scan_size": "2,5 2,5 ~m"}, (250, 125)),
        ({"scan_size": "2 2 ~m", "aspect": "2:1"}, (100, 100)),
        ({"scan_size": "2 2 ~m", "lines": 20}, (100, 100)),
        ({"scan_size": None}, None),
        ({"scan_size": "0 0 nm"}, None),
        ({"scan_size": "2 2"}, None),
    ],
)
def test_scan_sizes(tmp_path, settings, steps_nm):
    axes = nuscope.load(write_nanoscope(tmp_path / "a.spm", COUNTS, **settings)).axes
    assert {axis.unit for axis in axes} == {"nm" if steps_nm else None}
    assert [axis.scale for axis in axes] == pytest.approx(steps_nm or (1, 1))


def test_retrace_lies_over_trace_and_amperes_are_no_length(tmp_path):
    path = write_nanonis(tmp_path / "a.sxm", HEIGHTS_NM, 1)
    assert np.array_equal(nuscope.load(path, "Z (retrace)").array, nuscope.load(path, "z").array)
    assert nuscope.load(path, "Current").unit == "A"


def test_an_uncalibrated_asylum_sensor_is_not_in_nm(tmp_path, monkeypatch):
    wave = {
        "wave_header": {"dimUnits": [[b"m"], [b"m"]], "dataUnits": [b"m"], "sfA": [1e-7, 1e-7]},
        "wData": np.dstack([HEIGHTS_NM * 1e-9, HEIGHTS_NM / 30 + 1]),
        "labels": [[], [], [b"", b"HeightTrace", b"ZSensorTrace"]],
        "note": b"ZLVDTSens: -1",
    }
    monkeypatch.setattr("igor2.binarywave.load", lambda name: {"wave": wave})
    (tmp_path / "a.ibw").write_bytes(b"a wave")
    height, sensor = nuscope.load_all(tmp_path / "a.ibw")
    assert (height.unit, sensor.unit) == ("nm", None) and "not in nm" in sensor.warnings[0]


def test_a_gwyddion_file_with_a_long_text(tmp_path):
    notes = {"log": "é" * 100_000, "tip": "sharp"}
    container = GwyContainer({"/0/meta": GwyContainer(notes), "/0/data": GwyDataField(HEIGHTS_NM)})
    container.tofile(str(tmp_path / "a.gwy"))
    scan = nuscope.load(tmp_path / "a.gwy")
    assert scan.vendor == notes and np.array_equal(scan.array, HEIGHTS_NM)
