"""The peaks that families of lines make in a detector, and how real ones may differ from them."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from nuscope.analyze.eds.kernels import detector
from nuscope.analyze.eds.kernels.binning import Channels
from nuscope.analyze.eds.kernels.detector import SILICON_EDGE_EV, SILICON_LINE_EV, Response
from nuscope.analyze.eds.kernels.lines import Family
from nuscope.analyze.kernels.channels import FWHM_PER_SIGMA

_WEIGHT_DOUBT = {"K": 0.15, "L": 0.2, "M": 0.4}
_SOFT_EV = 1000.0


class Peaks:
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

    def response_slopes(self, sizes: np.ndarray) -> np.ndarray:
        """The model's derivatives by offset, gain, noise and Fano term."""
        areas, sigma = sizes[self.owner] * self.weights, self.sigma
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


def sum_peaks(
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
