"""Fitting an X-ray spectrum by its elements' lines on a smooth continuum.

Real peaks are not quite the tables' Gaussians. Each known way of differing (line weights,
shifts, widths, tails, absorption edges, escape and sum peaks) is a doubt of the fit, sized by the
peak that causes it. So no misfit is taken for an element, and overlaps widen the intervals.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from nuscope.analyze.eds.kernels import detector
from nuscope.analyze.eds.kernels.binning import Channels
from nuscope.analyze.eds.kernels.detector import Response
from nuscope.analyze.eds.kernels.lines import Family, families
from nuscope.analyze.eds.kernels.matrix import Conditions, emission
from nuscope.analyze.eds.kernels.peak_shapes import Peaks, sum_peaks
from nuscope.analyze.kernels.linear_model import LinearFit

_GOOD_OVERVOLTAGE = 1.5
# Of the offset, the gain, the noise and the Fano term, in one step of their refinement.
_RESPONSE_DOUBT = np.array([15.0, 0.004, 300.0, 0.08])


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
        lines = Peaks(group, self.channels.axis, response)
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
        lines = Peaks(group, channels.axis, response)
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
        slopes = lines.response_slopes(sizes) * _RESPONSE_DOUBT[:, None]
        names, energies, sums = sum_peaks(group, sizes, channels.axis, response)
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
