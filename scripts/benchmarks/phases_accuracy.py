"""How often the intervals of `phase_fractions` cover the truth, and its surface densities."""

import numpy as np

import nuscope
from fixtures import media
from fixtures.datasets import calibrated
from scripts.benchmarks.harness import Row

TRIALS = 200
CUBE, PLANE = (64, 64, 64), (256, 256)
FIELDS = {
    "random": lambda rng: media.gaussian_field(rng, CUBE, 2),
    "random, 2D": lambda rng: media.gaussian_field(rng, PLANE, 4),
    "random, coarse": lambda rng: media.gaussian_field(rng, CUBE, 5),
    "random, stretched": lambda rng: media.gaussian_field(rng, CUBE, (1.5, 2, 8)),
    "layers": lambda rng: media.layered(rng, CUBE, 2, 2, 1),
    "faint layers": lambda rng: media.layered(rng, CUBE, 2, 3, 0.1),
    "oblique layers": lambda rng: media.layered(rng, CUBE, 2, 3, 0.4, (1, 0.6, 0.3)),
    "two scales": lambda rng: media.two_scale(rng, CUBE, 1.5, 8, 0.3),
    "two scales, faint": lambda rng: media.two_scale(rng, CUBE, 1.5, 10, 0.05),
    "two scales, 2D": lambda rng: media.two_scale(rng, PLANE, 2, 20, 0.3),
}


def measure(labels, step=1.0):
    return nuscope.analyze.phase_fractions(calibrated(labels, step)).table


def coverage(tables, phase, truth):
    """In percent, of the samples that hold the phase at all."""
    bounds = [
        (t["ci95_low"][at], t["ci95_high"][at])
        for t in tables
        for at in np.flatnonzero(t["phase"] == phase)
    ]
    return 100 * np.mean([low <= truth <= high for low, high in bounds])


def run(folder):
    rng = np.random.default_rng(7)
    for name, field in FIELDS.items():
        tables = [measure(media.cut(field(rng), 0.4, 0.55)) for _ in range(TRIALS)]
        for phase, truth in ((0, 0.4), (2, 0.05)):
            yield Row(f"coverage, {name}, {truth:.0%} phase", coverage(tables, phase, truth), "%")
    for name in ("oblique layers", "two scales, faint"):
        tables = [measure(media.cut(FIELDS[name](rng), 0.05)) for _ in range(TRIALS)]
        yield Row(f"coverage, {name}, 5% of two phases", coverage(tables, 0, 0.05), "%")
    for truth in (0.4, 0.05):
        tables = [measure(media.spheres(rng, CUBE, 5, truth)[0]) for _ in range(TRIALS)]
        yield Row(f"coverage, spheres, {truth:.0%} phase", coverage(tables, 0, truth), "%")

    big = (160, 160, 160)
    cases = {f"spheres, radius {r}": media.spheres(rng, big, r, 0.4) for r in (3, 6)}
    for sigma in (1.5, 3):
        labels = media.cut(media.gaussian_field(rng, big, sigma), 0.3)
        cases[f"random, sigma {sigma}"] = labels, media.cut_surface(0.3, sigma)
    cases["flat layers"] = (np.indices(big)[0] + 4) // 8 % 2, 1 / 8
    for name, (labels, truth) in cases.items():
        error = measure(labels)["surface_density_per_nm"][0] / truth - 1
        yield Row(f"surface density error, {name}", 100 * error, "%")
