"""One set of particles from the network's views at several magnifications."""

from dataclasses import dataclass

import cv2
import numpy as np

from nuscope.analyze.sizing.kernels.overlaps import Overlaps
from nuscope.analyze.sizing.kernels.views import View, enlarged

# A region's score is its quality, with these shares of the evidence around it.
_SUPPORT, _VIEW_TRUST, _COARSENESS, _STRAY = 0.4, 0.6, 0.5, 0.05
_EVEN_ODDS, _ODDS_WIDTH = 0.62, 0.09
_RIVAL_OVERLAP = 0.3
_CANVAS_PIXELS = 1 << 20
_SAME_PARTICLE = 0.72
_OUTLINE_ERROR_PX, _OUTLINE_ERROR = 0.6, 0.025  # of the network, in pixels and in radii


@dataclass(frozen=True)
class Consensus:
    """`reliability` is the F1 score to expect, from the odds of the regions kept and refused."""

    labels: np.ndarray
    reliability: float
    best_score: float


def agree(views: list[View], shape: tuple[int, ...]) -> Consensus:
    """Take regions best first, each unless it overlaps a better one."""
    zoom = min((max(_CANVAS_PIXELS, views[-1].labels.size) / (shape[0] * shape[1])) ** 0.5, 1)
    canvas = tuple(round(side * zoom) for side in shape)
    layers = [enlarged(view.labels, view.chance, canvas) for view in views]
    overlaps = Overlaps.of(layers)
    scores = _scores(views, overlaps)
    winners = _best_first(scores, overlaps, _EVEN_ODDS - 3 * _ODDS_WIDTH)
    kept = winners[scores[winners] > _EVEN_ODDS]

    last = len(kept) + 1
    rank = np.full(len(scores), last, np.int32)
    rank[kept] = np.arange(1, last)
    labels = np.full(canvas, last, np.int32)
    for start, layer in zip(overlaps.starts, layers, strict=False):
        np.minimum(labels, rank[start:].take(layer), out=labels)
    labels[labels == last] = 0
    if canvas != shape:
        labels = enlarged(labels, cv2.blur((labels > 0).astype(np.float32), (3, 3)), shape)
    odds = 0.5 + 0.5 * np.tanh((scores[winners] - _EVEN_ODDS) / (2 * _ODDS_WIDTH))
    expected = 2 * odds[: len(kept)].sum() / (len(kept) + odds.sum()) if len(kept) else 0.0
    return Consensus(labels, float(expected), float(scores.max()))


def _scores(views: list[View], overlaps: Overlaps) -> np.ndarray:
    counts, layer, area = np.diff(overlaps.starts), overlaps.layer, overlaps.area
    quality = np.concatenate([view.quality[:n] for view, n in zip(views, counts, strict=True)])
    pixels = np.concatenate([view.area[:n] for view, n in zip(views, counts, strict=True)])
    echoes = np.zeros((len(area), len(views)))
    likeness = (2 * overlaps.iou - 1).clip(0) * quality[overlaps.other]
    np.maximum.at(echoes, (overlaps.one, layer[overlaps.other]), likeness)
    trust = np.bincount(layer, quality * area) / np.maximum(np.bincount(layer, area), 1)
    scores = quality + _SUPPORT * np.sort(echoes)[:, -2:].mean(axis=1)
    scores += _VIEW_TRUST * (trust[layer] - trust.max()) - _COARSENESS / np.sqrt(pixels.clip(1))
    weights, sizes = (scores - _EVEN_ODDS).clip(0) ** 2 * area, np.log(area + 1)
    if weights.any():  # dust and texture are far smaller than the clearest particles
        scores -= _STRAY * (np.average(sizes, weights=weights) - sizes - 1.5).clip(0)
    return np.where(area > 0, scores, 0)


def _best_first(scores: np.ndarray, overlaps: Overlaps, least: float) -> np.ndarray:
    smaller = np.minimum(overlaps.area[overlaps.one], overlaps.area[overlaps.other])
    clash = overlaps.shared > _RIVAL_OVERLAP * smaller
    rivals: list[list[int]] = [[] for _ in scores]
    for one, other in zip(
        overlaps.one[clash].tolist(), overlaps.other[clash].tolist(), strict=True
    ):
        rivals[one].append(other)
    winners: list[int] = []
    beaten: set[int] = set()
    for region in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > least)].tolist():
        if region not in beaten:
            winners.append(region)
            beaten.update(rivals[region])
    return np.array(winners, np.intp)


def with_exact_outlines(labels: np.ndarray, exact: np.ndarray, sure: np.ndarray) -> np.ndarray:
    """`labels`, with regions of `exact` in place of those that are nearly the same.

    Regions of `exact` that are `sure` are also taken where `labels` has them wrong, unless it
    divides them. An outline that strays from its match cuts through texture, and is left.
    """
    overlaps = Overlaps.of([labels, exact])
    first = overlaps.starts[1]
    ours = overlaps.one < first
    own, other = overlaps.one[ours], overlaps.other[ours] - first
    share = overlaps.shared[ours] / overlaps.area[own]
    taken = sure & (np.bincount(other[share > 0.6], minlength=len(sure)) < 2)
    iou, radius = overlaps.iou[ours], np.sqrt(overlaps.area[own] / np.pi)
    near = iou > 1 - 2 * (_OUTLINE_ERROR_PX / radius + _OUTLINE_ERROR)
    taken[other[iou > _SAME_PARTICLE]] = near[iou > _SAME_PARTICLE]
    left = np.bincount(own, share * taken[other], first) < 0.35
    replaced = ((first + np.arange(len(taken))) * taken).astype(np.int32).take(exact)
    remaining = (np.arange(first) * left).astype(np.int32).take(labels)
    return np.where(replaced > 0, replaced, remaining)
