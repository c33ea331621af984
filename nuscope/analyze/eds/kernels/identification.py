"""Choosing the elements that explain an X-ray spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nuscope.analyze.eds.kernels.deconvolution import Channels, Deconvolver, Fit, brightness
from nuscope.analyze.eds.kernels.detector import FANO_EV, Response
from nuscope.analyze.kernels.channels import smoothed, summits
from nuscope.analyze.kernels.rarity import rarity
from nuscope.analyze.kernels.xray_data import elements
from nuscope.model.caller import progress

_THRESHOLD = 22.0  # in χ², for a common element: 4.7 standard deviations
_RIVAL = 6.0  # an element that explains the peaks within this χ² is an alternative
_FAMILY_SPREAD = 8.0  # how much weaker than theory a harder family may be
_MOST_ELEMENTS = 30
_NEVER = {"Tc", "Pm", "Po", "At", "Rn", "Fr", "Ra", "Ac", "Pa", "Np"}


@dataclass(frozen=True)
class Identification:
    fit: Fit
    alternatives: dict[str, list[str]]
    """By element, others that would explain its peaks as well."""
    hidden: dict[str, list[str]]
    """By element, others of which much could lie unseen under one of its strong peaks."""

    def overlaps(self, symbol: str) -> list[str]:
        return list(dict.fromkeys(self.alternatives.get(symbol, []) + self.hidden.get(symbol, [])))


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
    total = 6 * np.log1p((offsets / 15) ** 2 / 3) + 6 * np.log1p(((gains - 1) / 0.004) ** 2 / 3)
    for position, weight in zip(positions, strength, strict=True):
        near = np.abs(energies - position) < 100 + 0.025 * position
        miss = position - offsets[:, None] - gains[:, None] * energies[near]
        tolerance = 10.0 if position < 1000 else 5.0
        total += weight * ((miss / tolerance) ** 2 + costs[near]).min(axis=1, initial=14.0)
    # Overlaps only widen a peak, so the narrower ones tell the resolution.
    noise = np.quantile((variances - FANO_EV * positions)[strength > 0.3], 0.3)
    best = total.argmin()
    return Response(float(offsets[best]), float(gains[best]), float(np.clip(noise, 150, 8000)))


class _Search:
    """Forward selection, with each choice tried again against its rivals."""

    def __init__(self, fitter: Deconvolver, known: Sequence[str]) -> None:
        self.fitter, self.known = fitter, tuple(known)
        self.symbols = [
            symbol
            for symbol in elements()
            if (symbol not in _NEVER or symbol in known) and fitter.visible(symbol)
        ]
        self.group = [family for symbol in self.symbols for family in fitter.visible(symbol)]
        self.alternatives: dict[str, list[str]] = {}
        self.rejected: set[str] = set()
        self._drawn: tuple[Response, np.ndarray] | None = None

    def _shapes(self, response: Response) -> np.ndarray:
        """Every candidate family, drawn again only when the response has moved noticeably."""
        probes = np.array([500.0, 10_000.0])
        if self._drawn is not None:
            old, shapes = self._drawn
            moved = np.abs(old.position(probes) - response.position(probes)).max()
            if moved < 3 and np.allclose(old.sigma(probes), response.sigma(probes), rtol=0.04):
                return shapes
        self._drawn = response, self.fitter.shapes(self.group, response).astype(np.float32)
        return self._drawn[1]

    def gains(self, fit: Fit) -> dict[str, float]:
        """The χ² that each further element would explain, best first, less its rarity.

        A soft family counts only as far as the element's harder ones allow.
        """
        scores, precisions = fit.linear.trial(self._shapes(fit.response))
        rows = sorted(
            zip(self.group, scores.tolist(), precisions.tolist(), strict=True),
            key=lambda row: -row[0].energy,
        )
        gains = dict.fromkeys(self.symbols, 0.0)
        most = dict.fromkeys(self.symbols, np.inf)
        for family, score, precision in rows:
            symbol = family.element
            expected = brightness(family, self.fitter.conditions)
            size = min(max(score / precision, 0), most[symbol] * expected)
            gains[symbol] += 2 * size * score - size**2 * precision
            if self.fitter.conditions.beam > 1.3 * family.edge:
                bound = (max(score / precision, 0) + 2 * precision**-0.5) * _FAMILY_SPREAD
                most[symbol] = min(most[symbol], bound / expected)
        ranked = {
            symbol: gain * (1 - 0.01 * rarity(symbol)) - 2 * rarity(symbol)
            for symbol, gain in gains.items()
            if symbol not in fit.elements
        }
        return dict(sorted(ranked.items(), key=lambda item: -item[1]))

    def hidden(self, fit: Fit) -> dict[str, list[str]]:
        scores, precisions = fit.linear.trial(self._shapes(fit.response))
        bounds = np.maximum(scores / precisions, 0) + 2 / np.sqrt(precisions)
        found: dict[str, list[str]] = {}
        for host, size in zip(fit.families, fit.amplitudes, strict=True):
            if size < 0.1 * fit.amplitudes.max():
                continue
            for family, bound in zip(self.group, bounds, strict=True):
                symbol = family.element
                under = np.abs(family.energy - host.energies).min() < fit.response.sigma(
                    host.energy
                )
                likely = symbol not in fit.elements and not rarity(symbol)
                if (
                    under
                    and likely
                    and bound > 0.2 * size
                    and family is self.fitter.visible(symbol)[0]
                ):
                    found.setdefault(host.element, []).append(symbol)
        return found

    def extend(self, fit: Fit, response: Response) -> Fit:
        """Add elements while any explains enough, and only then refine the response."""
        while len(fit.elements) < _MOST_ELEMENTS:
            gains = {s: gain for s, gain in self.gains(fit).items() if s not in self.rejected}
            best = next(iter(gains), None)
            if best is None or gains[best] < _THRESHOLD:
                break
            progress(len(fit.elements), _MOST_ELEMENTS, "identifying elements")
            fit = self.fitter.fit([*fit.elements, best], response)
        return self.fitter.fit(fit.elements, fit.response, rounds=3)

    def review(self, fit: Fit) -> Fit:
        """Drop or replace each element that was not given, the weakest first."""
        response = fit.response
        for symbol in [fit.elements[at] for at in np.argsort(fit.net / fit.errors)]:
            if symbol in self.known:
                continue
            rest = [other for other in fit.elements if other != symbol]
            without = self.fitter.fit(rest, response)
            gains = self.gains(without)
            enough = max(0.6 * gains[symbol], _THRESHOLD - _RIVAL)
            rivals = [s for s, gain in gains.items() if gain > enough and s != symbol][:3]
            fits = {s: self.fitter.fit([*rest, s], response) for s in rivals} | {symbol: fit}
            costs = {
                s: each.linear.cost + 2 * rarity(s)
                for s, each in fits.items()
                if each.net[each.elements.index(s)] > 0 and gains[s] > _THRESHOLD - _RIVAL
            }
            order = sorted(costs, key=costs.__getitem__)
            if not order or without.linear.cost - costs[order[0]] < _THRESHOLD - _RIVAL:
                fit = without
            else:
                fit = fits[order[0]]
                close = [
                    s for s in order[1:] if costs[s] - 2 * rarity(s) < costs[order[0]] + _RIVAL
                ]
                self.alternatives[order[0]] = close
            if symbol not in fit.elements:
                self.rejected.add(symbol)
        return fit


def identify(
    fitter: Deconvolver, known: Sequence[str] = (), response: Response | None = None
) -> Identification:
    """The fit by the `known` elements and by all others that the spectrum demands."""
    search = _Search(fitter, known)
    response = response or first_response(fitter, search.symbols, known)
    fit = fitter.fit(known, response)
    settled = None
    for _ in range(4):
        fit = search.extend(fit, response)
        if set(fit.elements) == settled:
            break
        fit = search.review(fit)
        settled, response = set(fit.elements), fit.response
    fit = fitter.fit([s for s in fit.elements if s in known or _clear(fit, s)], fit.response, 3)
    hidden = search.hidden(fit)
    return Identification(fit, search.alternatives, hidden)


def _clear(fit: Fit, symbol: str) -> bool:
    """Whether the principal line shows, or else another that is too large to be a misfit."""
    at = fit.elements.index(symbol)
    largest = max(
        a for f, a in zip(fit.families, fit.amplitudes, strict=True) if f.element == symbol
    )
    snr = fit.net[at] / fit.errors[at]
    return snr > 3.5 or (snr > 0 and largest > 0.05 * fit.amplitudes.max())
