"""A first energy scale and resolution from a spectrum's strong peaks, before any fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nuscope.analyze.eds.kernels.binning import Channels
from nuscope.analyze.eds.kernels.deconvolution import Deconvolver
from nuscope.analyze.eds.kernels.detector import FANO_EV, Response
from nuscope.analyze.kernels.channels import smoothed, summits
from nuscope.analyze.kernels.rarity import rarity


def _strong_peaks(channels: Channels) -> np.ndarray:
    """Rows of position, variance and significance, from parabolas through the logarithm."""
    blur = max(20 / channels.step, 0.7)
    net = smoothed(channels.counts - channels.floor, blur)
    z = net / np.sqrt(channels.variance / (3.5 * blur))
    tops = summits(net)
    tops = tops[z[tops] > 7]
    rows = []
    for top in tops[np.argsort(-z[tops])][:10]:
        low = high = top
        while low > 0 and 0.5 * net[top] < net[low - 1] <= net[low]:
            low -= 1
        while high < len(net) - 1 and 0.5 * net[top] < net[high + 1] <= net[high]:
            high += 1
        span = slice(min(low, top - 1), max(high, top + 1) + 1)
        offsets = channels.axis[span] - channels.axis[top]
        bend, slope, _ = np.polyfit(offsets, np.log(np.maximum(net[span], 1e-3 * net[top])), 2)
        if bend < 0:
            variance = -0.5 / bend - (blur * channels.step) ** 2
            rows.append((channels.axis[top] - slope / (2 * bend), variance, z[top]))
    return np.array(rows).reshape(-1, 3)


def scale_cost(offset: Any, gain: Any) -> Any:
    """-2 ln of the prior odds against these errors of the file's energy scale."""
    return 6 * np.log1p((offset / 15) ** 2 / 3) + 6 * np.log1p(((gain - 1) / 0.004) ** 2 / 3)


def first_response(fitter: Deconvolver, symbols: Sequence[str], known: Sequence[str]) -> Response:
    """The width of the strong peaks, and the energy scale that best puts them on lines."""
    positions, variances, significance = _strong_peaks(fitter.channels).T
    lines = [
        (energy, (-4.0 if symbol in known else rarity(symbol)) + 3 * (rank > 0))
        for symbol in symbols
        for family in fitter.visible(symbol)
        for rank, (energy, weight) in enumerate(zip(family.energies, family.weights, strict=True))
        if weight > 0.1
    ]
    if not len(positions) or not lines:
        return Response()
    energies, costs = np.array(lines).T
    strength = np.minimum(significance / significance.max() * 2, 1)
    offsets, gains = (g.ravel() for g in np.meshgrid(np.r_[-60:61:4.0], np.r_[0.98:1.0201:0.001]))
    total = scale_cost(offsets, gains)
    for position, weight in zip(positions, strength, strict=True):
        near = np.abs(energies - position) < 100 + 0.025 * position
        miss = position - offsets[:, None] - gains[:, None] * energies[near]
        tolerance = 10.0 if position < 1000 else 5.0
        total += weight * ((miss / tolerance) ** 2 + costs[near]).min(axis=1, initial=14.0)
    # Overlaps only widen a peak, so the narrower ones tell the resolution.
    noise = np.quantile((variances - FANO_EV * positions)[strength > 0.3], 0.3, method="lower")
    best = total.argmin()
    return Response(float(offsets[best]), float(gains[best]), float(np.clip(noise, 150, 8000)))
