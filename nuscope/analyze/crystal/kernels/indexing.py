"""The coarsest lattice that explains a list of peaks, with its uncertainty."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from nuscope.analyze.crystal.kernels.reflections import Peaks

Box = tuple[slice, slice]
_SEEDS = 5
_MOST_DIVISIONS = 7
_LEAST_SPACING = 2.5  # bins: closer peaks are not resolved
_LEAST_ERROR = 2e-4  # bins: leakage between peaks, where there is no noise


@dataclass(frozen=True)
class Lattice:
    """A reciprocal lattice of one or two vectors, and the peaks that lie on it.

    `basis` has a vector (y, x) a row, and `indices @ basis` is near `peaks.at`. Each entry of
    `doubts` is an independent change of the basis by one standard error. `explained` is the
    lattice's share of the power of all peaks, and `box` the part of the image that it
    fills, if that is small.
    """

    basis: np.ndarray
    doubts: np.ndarray
    indices: np.ndarray
    peaks: Peaks
    explained: float = 1.0
    box: Box | None = None

    @property
    def rank(self) -> int:
        return len(self.basis)

    def measure(self, quantity: Callable[[np.ndarray], np.ndarray]) -> tuple[np.ndarray, ...]:
        """A function of the basis, and its standard error."""
        value = quantity(self.basis)
        changes = [quantity(self.basis + doubt) - value for doubt in self.doubts]
        return value, np.sqrt(np.sum(np.square(changes), axis=0))

    def doubting(self, more: np.ndarray) -> "Lattice":
        return replace(self, doubts=np.concatenate([self.doubts, more]))

    def scaled(self, factors: np.ndarray) -> "Lattice":
        """In other units, with the basis whose real cell is reduced: a ≤ b and gamma ≥ 90°."""
        basis, change = self.basis * factors, np.eye(self.rank)
        if self.rank == 2:
            change = np.rint(
                np.linalg.inv(reduced(np.linalg.inv(basis).T)).T @ np.linalg.inv(basis)
            )
        peaks = replace(self.peaks, at=self.peaks.at * factors, error=self.peaks.error * factors)
        indices = np.rint(self.indices @ np.linalg.inv(change)).astype(int)
        doubts = change @ (self.doubts * factors)
        return replace(self, basis=change @ basis, doubts=doubts, indices=indices, peaks=peaks)


def reduced(basis: np.ndarray) -> np.ndarray:
    """The two shortest vectors of the same lattice, at an obtuse angle (Lagrange's method)."""
    if len(basis) == 1:
        return basis
    a, b = sorted(basis, key=lambda vector: vector @ vector)
    while (b := b - round(a @ b / (a @ a)) * a) @ b < a @ a * (1 - 1e-12):
        a, b = b, a
    return np.array([a, -b if a @ b > 0 else b])


def cell_parameters(basis: np.ndarray) -> np.ndarray:
    """a, b and gamma in degrees, of the real cell of a reciprocal basis."""
    cell = np.linalg.inv(basis).T
    a, b = np.hypot(*cell.T)
    return np.array([a, b, math.degrees(math.acos(cell[0] @ cell[1] / (a * b)))])


def fit_lattice(indices: np.ndarray, peaks: Peaks) -> Lattice:
    """Weighted least squares that discounts outliers; errors grow if the peaks scatter more."""
    rank, spare = indices.shape[1], 2 * (len(peaks) - indices.shape[1])
    error = np.hypot(peaks.error, _LEAST_ERROR)
    trust = np.ones((len(peaks), 1))
    for _ in range(3):
        weights = (trust / error**2).T
        covariance = np.linalg.inv(np.einsum("an,ni,nj->aij", weights, indices, indices))
        basis = np.einsum("aij,an,nj,na->ia", covariance, weights, indices, peaks.at)
        misfit = (((peaks.at - indices @ basis) / error) ** 2).sum(axis=1, keepdims=True)
        trust = np.minimum(1, 10 * max(1.4, float(np.median(misfit))) / (misfit + 1e-9)) ** 2
    scatter = math.sqrt(max(1.0, float(np.sum(trust * misfit)) / max(spare, 1)))
    roots = np.linalg.cholesky(covariance) * scatter
    doubts = np.einsum("aij,ab->ajib", roots, np.eye(2)).reshape(-1, rank, 2)
    return Lattice(basis, doubts, indices, peaks)


def index_peaks(peaks: Peaks, shape: tuple[int, ...] | None = None) -> Lattice:
    """The lattice that best accounts for the peaks, of which there must be at least one.

    Lattices grow from the strongest peaks. One is subdivided where further peaks lie at simple
    fractions of it more closely than chance allows, so a harmonic is not taken for the
    fundamental. With the image's `shape`, aliased harmonics are recognised and left out.
    """
    line, on_line = _grow(peaks, peaks.at[:1], shape)
    lengths = np.hypot(*peaks.at.T)
    best, known, best_score = line, on_line, -math.inf
    seeds = sorted({0, *np.flatnonzero(~on_line)[:_SEEDS].tolist()})
    for pair in map(list, combinations(seeds, 2)):
        height = abs(np.linalg.det(peaks.at[pair])) / lengths[pair].max()
        tried = best.rank == 2 and known[pair].all()
        if tried or height < max(_LEAST_SPACING, 0.13 * lengths[pair].min()):
            continue
        lattice, explained = _grow(peaks, reduced(peaks.at[pair]), shape)
        score = (
            _evidence(lattice.basis, lattice.peaks).sum()
            + np.log(lattice.peaks.power / peaks.power[-1]).sum() / 2
        )
        if score > best_score:
            best, known, best_score = lattice, explained, score
    if best.rank == 2 and _is_stray(best, line):
        best, known = line, on_line
    return replace(best, explained=float(peaks.power[known].sum() / peaks.power.sum()))


def _is_stray(lattice: Lattice, line: Lattice) -> bool:
    """Whether the second direction rests on one faint peak, as interference gives."""
    across = np.abs(lattice.peaks.at @ (line.basis[0, ::-1] * (1, -1)))
    off = across > 0.5 * abs(np.linalg.det(lattice.basis))
    return bool(off.sum() <= 1 and lattice.peaks.power[off].sum() < 0.01 * line.peaks.power[0])


def _offsets(basis: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nearest lattice points' indices, and how far off they are."""
    indices = np.rint(at @ np.linalg.pinv(basis))
    return indices.astype(int), np.linalg.norm(at - indices @ basis, axis=-1)


def _evidence(basis: np.ndarray, peaks: Peaks, slack: float = 0.0) -> np.ndarray:
    """Minus the logarithm of the chance that each peak lies so near a lattice point."""
    indices, distance = _offsets(basis, peaks.at)
    radius = np.maximum(distance, np.hypot(2 * peaks.error.max(axis=1), max(slack, 0.05)))
    area = abs(np.linalg.det(basis)) if len(basis) == 2 else basis[0] @ basis[0]
    return np.log(area / (np.pi * radius**2)).clip(0) * indices.any(axis=1)


def _settle(peaks: Peaks, basis: np.ndarray) -> tuple[Lattice, np.ndarray]:
    """Fit the strongest peak at each lattice point; also, which peaks are near such a point."""
    for _ in range(2):
        indices, distance = _offsets(basis, peaks.at)
        spacing = np.hypot(*basis.T).min()
        near = (distance < 0.2 * spacing) & indices.any(axis=1)
        close = np.flatnonzero(near & (distance < np.maximum(0.6, 0.04 * np.hypot(*peaks.at.T))))
        codes = np.abs(indices[close] @ (1, 4096)[: len(basis)])
        used = np.sort(close[np.unique(codes, return_index=True)[1]])
        if not len(used) or np.linalg.matrix_rank(indices[used]) < len(basis):
            used = np.flatnonzero(indices.any(axis=1))
        lattice = fit_lattice(indices[used], peaks[used])
        basis = lattice.basis
    reach = np.maximum(3, 0.1 * np.hypot(*peaks.at.T))
    return lattice, near & (distance < reach)


def _grow(
    peaks: Peaks, basis: np.ndarray, shape: tuple[int, ...] | None
) -> tuple[Lattice, np.ndarray]:
    while True:
        lattice, known = _settle(peaks, basis)
        if shape is not None:
            aliases = np.flatnonzero(_aliased(lattice, peaks, np.array(shape)) & ~known)
            known[aliases] = True
            if len(aliases) >= 4:  # then the weaker peaks are aliases of still higher harmonics
                known[aliases[3] :] = True
        finer = _subdivided(lattice, peaks[~known])
        if finer is None:
            return lattice, known
        basis = finer


def _aliased(lattice: Lattice, peaks: Peaks, shape: np.ndarray) -> np.ndarray:
    """Peaks that are harmonics from beyond the Nyquist limit, and as weak as those must be."""
    unfolded = peaks.at[:, None] + (np.indices((5, 5)).reshape(2, -1).T - 2) * shape
    if np.abs(lattice.peaks.at / shape).max() < 0.2:
        return np.zeros(len(peaks), bool)
    on_lattice = _offsets(lattice.basis, unfolded)[1] < 0.15 + 3 * peaks.error.max(axis=1)[:, None]
    strongest = np.max(lattice.peaks.power * np.sum((lattice.peaks.at / shape) ** 2, axis=1))
    weak = peaks.power[:, None] * np.sum((unfolded / shape) ** 2, axis=-1) < 1.5 * strongest
    faint = peaks.power < 0.1 * lattice.peaks.power[0]
    return (on_lattice & weak).any(axis=1) & faint


def _subdivided(lattice: Lattice, others: Peaks) -> np.ndarray | None:
    """A finer basis that takes in one of the other peaks, if they bear it out."""
    slack = 2 * float(np.median(_offsets(lattice.basis, lattice.peaks.at)[1]))
    strong = 0.1 * lattice.peaks.power[0]
    reach = np.hypot(*lattice.peaks.at[lattice.peaks.power >= strong].T).max()
    for place, (at, power) in enumerate(zip(others.at[:8], others.power, strict=False)):
        # Faint peaks far out are also what mains hum and resampling give.
        order = 0 if power >= strong else math.hypot(*at) / reach
        most = _MOST_DIVISIONS if order < 1.1 else 3 if order < 1.7 else 1
        for divisions in range(2, most + 1):
            steps = np.rint(divisions * at @ np.linalg.pinv(lattice.basis)).astype(int)
            miss = math.dist(at, steps @ lattice.basis / divisions)
            if (
                math.gcd(divisions, *steps) > 1
                or miss > 0.15 + slack + 4 * others.error[place].max()
            ):
                continue
            finer = reduced(_with_fraction(steps, divisions) @ lattice.basis)
            evidence = _evidence(finer, others, slack)
            fresh = _offsets(lattice.basis, others.at)[1] > 0.5 * math.hypot(*finer[0])
            support = np.sum((evidence[fresh] - 2).clip(0)) - 0.15 * fresh.sum()
            if math.hypot(*finer[0]) >= _LEAST_SPACING and support > 1.5 + math.log(
                divisions * (place + 1)
            ):
                return finer
    return None


def _with_fraction(steps: np.ndarray, divisions: int) -> np.ndarray:
    """A basis, in terms of the old one, of the lattice with the point `steps / divisions` added."""
    if len(steps) == 1:
        return np.array([[1 / divisions]])
    common = math.gcd(steps[0], divisions)
    times = next(t for t in range(1, divisions + 1) if (t * steps[0] - common) % divisions == 0)
    return np.array([[common, times * steps[1] % divisions], [0, divisions // common]]) / divisions
