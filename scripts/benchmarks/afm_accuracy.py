"""AFM repair and roughness: errors and coverage, and agreement with surfalize."""

import json
import subprocess

import numpy as np

import nuscope
from fixtures.afm_scans import (
    FAULTS,
    fading_scars,
    flattened,
    grains,
    grating_and_stripes,
    islands,
    rough,
    scanned,
    terraces,
)
from scripts.benchmarks.harness import Row, peer_python

NAMES = ("Sa", "Sq", "Sz", "Ssk", "Sku")


def _scan(heights):
    axes = [nuscope.Axis(name, n, 4, "nm") for name, n in zip("yx", heights.shape, strict=True)]
    return nuscope.Dataset(heights, axes, unit="nm")


def _recovered(name, cases):
    """Rows on pairs of a true surface and its scan."""
    errors = [
        np.std(nuscope.analyze.afm_level(_scan(scan)).data.array - true) for true, scan in cases
    ]
    yield Row(f"{name}, {len(errors)} scans: median RMS error", np.median(errors), "nm")
    yield Row(f"{name}: within 0.3 nm", 100 * np.mean(np.array(errors) < 0.3), "%")


def _gratings():
    errors, named = [], []
    for seed in range(3000, 3150):
        true, stripes = grating_and_stripes(seed)
        result = nuscope.analyze.afm_level(_scan(scanned(seed, true) + stripes))
        errors.append(np.std(result.data.array - true))
        named.append(bool(result.values["remaining"].value))
    name, wrong = "gratings, stripes along the bars", np.array(errors) >= 0.3
    yield Row(f"{name}, 150 scans: median RMS error", np.median(errors), "nm")
    yield Row(f"{name}: largest", max(errors), "nm")
    yield Row(f"{name}: within 0.3 nm", np.sum(~wrong), "")
    yield Row(f"{name}: beyond it, with no fault named", np.sum(wrong & ~np.array(named)), "")


def run(folder):
    discs = {seed: islands(seed, edge_px=(0, 0.8, 2)[seed % 3]) for seed in range(2000, 2120)}
    some = list(discs.items())[:30]
    yield from _recovered("islands", ((true, scanned(seed, true)) for seed, true in discs.items()))
    yield from _recovered(
        "islands, flattened before",
        ((true, flattened(scanned(seed, true, FAULTS[:3]), 1 + seed % 2)) for seed, true in some),
    )
    yield from _recovered(
        "islands, fading scars",
        (
            (true, scanned(seed, true, FAULTS[:3]) + fading_scars(seed, true.shape))
            for seed, true in some
        ),
    )
    stairs = {seed: terraces(seed, step=(0.6, 2)[seed % 2]) for seed, _ in some}
    yield from _recovered(
        "terraces, with stripes",
        ((true, scanned(seed, true, FAULTS)) for seed, true in stairs.items()),
    )
    yield from _gratings()
    clean = [
        nuscope.analyze.afm_level(_scan(scanned(seed, surface, []))).values["steps"].value
        for seed, true in some
        for surface in (true, stairs[seed], grains(seed))
    ]
    yield Row("clean islands, terraces and grains, 90: changed", sum(map(bool, clean)), "")

    steps = []
    for seed, true in some:
        levelled = nuscope.analyze.afm_level(_scan(scanned(seed, true)))
        steps.append(nuscope.analyze.roughness(levelled).values["step_height"].value or np.nan)
    yield Row("islands: a step height given", 100 * np.mean(np.isfinite(steps)), "%")
    yield Row("islands: its largest error", np.nanmax(np.abs(np.subtract(steps, 20))), "nm")

    results = [nuscope.analyze.roughness(_scan(rough(seed, 192, 2.0, 3.0))) for seed in range(200)]
    covered = [low <= 2 <= high for low, high in (r.values["sq"].ci95 for r in results)]
    yield Row("rough surfaces, 200: coverage of Sq", 100 * np.mean(covered), "%")
    yield Row(
        "rough surfaces: a fault named", 100 * np.mean([bool(r.warnings) for r in results]), "%"
    )

    np.save(folder / "levelled.npy", levelled.data.array)
    code = (
        "import json, numpy, surfalize; s = surfalize.Surface(numpy.load('levelled.npy'), 1, 1); "
        f"print(json.dumps([getattr(s, name)() for name in {NAMES}]))"
    )
    peer = peer_python("surfalize", "surfalize")
    theirs = json.loads(subprocess.check_output([peer, "-c", code], cwd=folder).splitlines()[-1])
    ours = [nuscope.analyze.roughness(levelled).values[name.lower()].value for name in NAMES]
    yield Row(
        "largest relative difference from surfalize", np.abs(np.divide(ours, theirs) - 1).max(), ""
    )
