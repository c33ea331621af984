"""Fitting an X-ray spectrum by its elements' lines on a smooth continuum.

Real peaks are not quite the tables' Gaussians. Each known way of differing (line weights,
shifts, widths, tails, absorption edges, escape and sum peaks) is a doubt of the fit, sized by the
peak that causes it. So no misfit is taken for an element, and overlaps widen the intervals.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import combinations_with_replacement

import numpy as np

from nuscope.analyze.eds.kernels import detector
from nuscope.analyze.eds.kernels.detector import SILICON_EDGE_EV, SILICON_LINE_EV, Response
from nuscope.analyze.eds.kernels.lines import LOWEST_EV, Family, families
from nuscope.analyze.eds.kernels.matrix import Conditions, emission
from nuscope.analyze.kernels.channels import FWHM_PER_SIGMA, binned, noise_gain, smoothed, unbinned
from nuscope.analyze.kernels.linear_model import LinearFit

_BIN_EV, _HIGHEST_EV = 20.0, 30_000.0
_MOST_COUNTS = 4e6  # beyond these, the model's flaws and not the counting limit what can be seen
_GOOD_OVERVOLTAGE = 1.5
_WEIGHT_DOUBT = {"K": 0.15, "L": 0.2, "M": 0.4}
_SOFT_EV = 1000.0
# Of the offset, the gain, the noise and the Fano term, in one step of their refinement.
_RESPONSE_DOUBT = np.array([15.0, 0.004, 300.0, 0.08])


@dataclass(frozen=True, eq=False)
class Channels:
    """The usable part of a spectrum, binned by `factor` from channel `first` on."""

    axis: np.ndarray
    counts: np.ndarray
    first: int
    factor: int
    count_unit: float
    """What one photon adds to the values: 1 unless they were scaled."""

    @classmethod
    def of(cls, axis: np.ndarray, counts: np.ndarray, beam: float) -> "Channels":
        recorded = axis[counts > 0]
        inside = (axis >= max(LOWEST_EV, recorded[0])) & (axis <= min(beam, _HIGHEST_EV))
        if counts[axis > recorded[-1] - 200].mean() > 0.01 * counts.mean():  # cut off, not faded
            inside &= axis < recorded[-1]
        factor = max(int(_BIN_EV * 1.05 / (axis[1] - axis[0])), 1)
        kept, unit = counts[inside], 1.0
        if np.any(kept % 1):
            level = np.maximum(smoothed(kept, 3), 1e-4 * kept.mean())
            unit = max(noise_gain(kept, level), 1e-9 * kept.sum())
        centres = binned(axis[inside], factor) / factor
        return cls(centres, binned(kept, factor), int(inside.argmax()), factor, unit)

    def like(self, counts: np.ndarray) -> "Channels":
        """Another spectrum of the same acquisition, on the same bins."""
        return replace(self, counts=binned(counts[self.first :], self.factor)[: len(self.axis)])

    @property
    def step(self) -> float:
        return float(self.axis[1] - self.axis[0])

    @cached_property
    def variance(self) -> np.ndarray:
        """Counting noise, and the continuum's roughness, which window edges raise at low energy."""
        near, wide = (smoothed(self.counts, ev / self.step) for ev in (25, 150))
        level = np.maximum(np.maximum(near, np.minimum(wide, 10 * self.count_unit)), 0)
        roughness = 0.006 + 0.25 * np.exp(-(self.axis - LOWEST_EV) / 130)
        rough = (roughness * self.floor) ** 2 + (0.002 * level) ** 2
        unit = max(self.count_unit, self.counts.sum() / _MOST_COUNTS)
        return unit * (level + 0.3 * self.count_unit) + rough

    @cached_property
    def floor(self) -> np.ndarray:
        """A rough continuum, by clipping the peaks."""
        level = np.sqrt(np.maximum(smoothed(self.counts, 30 / self.step), 0))
        for reach in range(max(int(240 / self.step), 1), 0, -1):
            padded = np.pad(level, reach, "edge")
            level = np.minimum(level, (padded[: -2 * reach] + padded[2 * reach :]) / 2)
        return level**2

    @cached_property
    def splines(self) -> np.ndarray:
        """Cubic B-splines whose knots lie several peak widths apart."""
        place = np.log(self.axis + 1500) / 0.115
        place = (place - place[0]) * np.ceil(np.ptp(place)) / np.ptp(place)
        distance = np.abs(place - np.arange(-1, round(place[-1]) + 2)[:, None])
        return (np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6

    def spread(self, rows: np.ndarray, size: int) -> np.ndarray:
        """Weights on these bins as weights on the `size` original channels."""
        return unbinned(rows, self.first, self.factor, size)


@lru_cache(maxsize=2048)
def brightness(family: Family, conditions: Conditions) -> float:
    """The α counts of the pure element, on a scale common to all families."""
    photons = emission({family.element: 1.0}, family, conditions, fluorescence=False)
    return photons * detector.efficiency(family.energy)


@dataclass(frozen=True, eq=False)
class Fit:
    """`amplitudes` are net α counts. The first of `families` are the elements' principal ones."""

    elements: tuple[str, ...]
    families: list[Family]
    amplitudes: np.ndarray
    linear: LinearFit
    response: Response
    continuum: np.ndarray
    sum_peaks: dict[str, float]
    """The energies of those that were fitted as real, by name."""
    free: int
    """How many of the linear fit's terms have no prior."""

    @property
    def net(self) -> np.ndarray:
        return self.amplitudes[: len(self.elements)]

    @property
    def covariance(self) -> np.ndarray:
        return self.linear.covariance(len(self.elements))

    @property
    def errors(self) -> np.ndarray:
        return np.sqrt(self.covariance.diagonal())


class Deconvolver:
    """Fits of one spectrum by any choice of elements. `shells` overrides principal families."""

    def __init__(
        self, channels: Channels, conditions: Conditions, shells: dict[str, str] | None = None
    ) -> None:
        self.channels, self.conditions, self._shells = channels, conditions, shells or {}
        self._visible: dict[str, list[Family]] = {}

    def visible(self, symbol: str) -> list[Family]:
        """The element's families in the spectrum's range, the principal one first."""
        if symbol not in self._visible:
            low, high = self.channels.axis[[0, -1]]
            beam = self.conditions.beam
            inside = [f for f in families(symbol, beam) if low + 15 < f.energy < high - 60]

            def rank(family: Family) -> tuple[bool, bool, float]:
                # A poorly excited family serves better than one that the window all but stops.
                good = beam / family.edge >= _GOOD_OVERVOLTAGE and family.energy < 20_000
                order = -family.energy if good else family.energy
                return family.shell != self._shells.get(symbol), family.energy < 400, order

            self._visible[symbol] = sorted(inside, key=rank)
        return self._visible[symbol]

    def shapes(self, group: Sequence[Family], response: Response) -> np.ndarray:
        """Each family's spectrum for one α count."""
        lines = _Lines(group, self.channels.axis, response)
        return lines.by_family(lines.peaks)

    def fit(self, elements: Sequence[str], response: Response, rounds: int = 1) -> Fit:
        """Each further round refines the energy scale and the resolution."""
        found = self._solve(tuple(elements), response, None)
        for _ in range(rounds - 1):
            found = self._solve(found.elements, found.response, found)
        return found

    def _solve(self, elements: tuple[str, ...], response: Response, before: Fit | None) -> Fit:
        channels, count = self.channels, len(elements)
        counts, splines = channels.counts, channels.splines
        visible = [self.visible(symbol) for symbol in elements]
        group = [each[0] for each in visible] + [f for each in visible for f in each[1:]]
        if not group:
            linear = LinearFit(counts, channels.variance, splines, splines[:0])
            return Fit((), [], np.zeros(0), linear, response, linear.model, {}, len(splines))
        lines = _Lines(group, channels.axis, response)
        shapes = lines.by_family(lines.peaks + lines.escapes * lines.escape_share[:, None])
        free = np.concatenate([shapes[:count], splines])

        if before is None:
            # Equal relative errors keep a strong peak's misfit from deciding its neighbours.
            loose = channels.variance + (0.05 * (counts - channels.floor)) ** 2
            rough = LinearFit(counts, loose, free, shapes[count:] * counts.sum())
            net, errors = rough.coefficients[:count], rough.covariance(count).diagonal() ** 0.5
            room = self._room(
                group, np.maximum(net, 0) + np.minimum(errors, 0.05 * np.abs(net).max())
            )
            others = np.minimum(rough.coefficients[len(free) :] * counts.sum(), 2 * room)
            sizes = np.concatenate([net, others])
        else:
            sizes = before.amplitudes
            room = self._room(group, np.maximum(before.net, 0) + before.errors)
        sizes = np.maximum(sizes, 0)
        slopes = lines.response_slopes(sizes, response) * _RESPONSE_DOUBT[:, None]
        names, energies, sums = _sum_peaks(group, sizes, channels.axis, response)
        edges = lines.absorption_edges(sizes, channels.floor)
        doubts = [
            shapes[count:] * room[:, None],
            slopes,
            sums,
            edges,
            lines.doubts(sizes, channels),
        ]
        linear = LinearFit(counts, channels.variance, free, np.concatenate(doubts))

        ends = np.cumsum([count, len(splines), len(room), len(slopes), len(sums), len(edges)])
        net, smooth, others, steps, piled, drops, _ = np.split(linear.coefficients, ends)
        offset, gain, noise, fano = (np.clip(steps, -2, 2) * _RESPONSE_DOUBT).tolist()
        moved = replace(
            response,
            offset=float(np.clip(response.offset + offset, -80, 80)),
            gain=float(np.clip(response.gain + gain, 0.975, 1.025)),
            noise=response.noise + noise,
            fano=float(np.clip(response.fano + fano, 0, 1.5)),
        )
        # A sum peak is named where the continuum alone could not have made it.
        own = piled[1:, None] * sums[1:] + piled[0] * sums[0] * (sums[1:] > 0)
        clear = np.sum(own * sums[1:] / channels.variance, axis=1) > 6 * np.linalg.norm(
            sums[1:] * linear.weight, axis=1
        )
        real = {name: at for name, at, keep in zip(names, energies, clear, strict=True) if keep}
        amplitudes = np.concatenate([net, others * room])
        continuum = smooth @ splines + drops @ edges
        return Fit(elements, group, amplitudes, linear, moved, continuum, real, len(free))

    def _room(self, group: list[Family], net: np.ndarray) -> np.ndarray:
        """The prior size of each family that is not principal, from its element's principal."""
        principal = {f.element: (f, size) for f, size in zip(group, net, strict=False)}
        room = []
        for family in group[len(net) :]:
            main, size = principal[family.element]
            ratio = brightness(family, self.conditions) / brightness(main, self.conditions)
            room.append(size * (3 * ratio + 0.01) + self.channels.count_unit)
        return np.array(room)


class _Lines:
    """All lines of some families, as rows over the channels."""

    def __init__(self, group: Sequence[Family], axis: np.ndarray, response: Response) -> None:
        self.group, self.axis, self.response = group, axis, response
        self.energies = np.concatenate([family.energies for family in group])
        self.weights = np.concatenate([family.weights for family in group])
        self.owner = np.repeat(np.arange(len(group)), [len(f.energies) for f in group])
        self.starts = np.searchsorted(self.owner, np.arange(len(group)))
        self.peaks, self.distance = response.peaks(axis, self.energies)

    @cached_property
    def escape_share(self) -> np.ndarray:
        return detector.escape_share(self.energies)

    @cached_property
    def escapes(self) -> np.ndarray:
        peaks = self.response.peaks(self.axis, self.energies - SILICON_LINE_EV)[0]
        return peaks * (self.energies > SILICON_EDGE_EV)[:, None]

    def by_family(self, rows: np.ndarray) -> np.ndarray:
        return np.add.reduceat(rows * self.weights[:, None], self.starts)

    def response_slopes(self, sizes: np.ndarray, response: Response) -> np.ndarray:
        """The model's derivatives by offset, gain, noise and Fano term."""
        areas, sigma = sizes[self.owner] * self.weights, response.sigma(self.energies)
        by_energy = np.stack([areas, areas * self.energies])
        moving = by_energy / sigma @ (self.peaks * self.distance)
        widening = by_energy / (2 * sigma**2) @ (self.peaks * (self.distance**2 - 1))
        return np.concatenate([moving, widening])

    def doubts(self, sizes: np.ndarray, channels: Channels) -> np.ndarray:
        """The errors of shape that families of these sizes may have, but for negligible ones."""
        size, soft = sizes[self.owner], self.energies < _SOFT_EV
        area = (size * self.weights)[:, None]
        shell = np.array([self.group[owner].shell for owner in self.owner.tolist()])
        broad = np.where(shell == "K", 1.0, 2.0)[:, None]
        share = np.where(soft, 1.0, [_WEIGHT_DOUBT[name] for name in shell])
        least = np.where(shell == "K", 0.03, np.where(self.energies < 520, 0.4, 0.015))
        weight = size * np.maximum(share * self.weights, least)
        weight[self.starts] = 0
        # A line that merges with its α line can only trade counts with it.
        alpha = self.starts[self.owner]
        merged = np.abs(self.energies - self.energies[alpha]) < 2 * self.sigma
        tails = self.response.peaks(self.axis, self.energies - 2.5 * self.sigma)[0]
        satellites = self.response.peaks(self.axis, self.energies + 2.5 * self.sigma)[0]
        shift = (np.where(soft, 6.0, 2.5) / self.sigma)[:, None]
        silicon = self.response.peaks(self.axis, np.array([SILICON_LINE_EV]))[0]
        rows = np.concatenate(
            [
                (self.peaks - self.peaks[alpha] * merged[:, None]) * weight[:, None],
                self.peaks * self.distance * area * shift * broad,
                self.peaks * (self.distance**2 - 1) * area * 0.03 * broad,
                tails * area * 0.012 * broad,
                satellites * area * 0.003 * broad**2,
                self.escapes * area * (0.6 * self.escape_share[:, None] + 0.002),
                silicon * 2e-4 * channels.counts[self.axis > SILICON_EDGE_EV].sum(),
            ]
        )
        return rows[np.einsum("ij,ij,j->i", rows, rows, 1 / channels.variance) > 0.1]

    @cached_property
    def sigma(self) -> np.ndarray:
        return self.response.sigma(self.energies)

    def absorption_edges(self, sizes: np.ndarray, floor: np.ndarray) -> np.ndarray:
        """The continuum's drop at each absorption edge, which grows with the element's peak."""
        edges = np.array([family.edge for family in self.group])
        sigma = self.response.sigma(edges)[:, None]
        distance = self.axis - self.response.position(edges)[:, None]
        level = np.interp(edges, self.axis, floor)
        prominence = sizes * (self.axis[1] - self.axis[0]) / (FWHM_PER_SIGMA * sigma[:, 0])
        height = np.minimum(0.01 * prominence, 0.4 * level)
        return height[:, None] * np.tanh(0.85 * distance / sigma) / 2


def _sum_peaks(
    group: list[Family], sizes: np.ndarray, axis: np.ndarray, response: Response
) -> tuple[list[str], list[float], np.ndarray]:
    """Names, energies and doubts of the strongest lines' sums, after a row of all at one rate."""
    pairs = list(combinations_with_replacement(np.argsort(-sizes)[:5], 2))
    energies = np.array([group[i].energy + group[j].energy for i, j in pairs])
    areas = np.array([sizes[i] * sizes[j] * (1 + (i != j)) for i, j in pairs])
    rows = response.peaks(axis, energies)[0] * (0.002 * areas / (sizes.max() + 1e-30))[:, None]
    common = 3 * rows.sum(axis=0, keepdims=True)
    if energies[0] > 1.8 * _SOFT_EV:  # the strongest line's own sum is often the only one to show
        rows[0] *= 7
    names = [f"{group[i].name} + {group[j].name}" for i, j in pairs]
    return names, energies.tolist(), np.concatenate([common, rows])
