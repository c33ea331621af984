"""From an image to labelled particles."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from nuscope.analyze.kernels.levels import otsu_level
from nuscope.analyze.sizing.kernels.consensus import agree, with_exact_outlines
from nuscope.analyze.sizing.kernels.edges import move_to_edges
from nuscope.analyze.sizing.kernels.faint import find_faint
from nuscope.analyze.sizing.kernels.outlines import half_height_outlines
from nuscope.analyze.sizing.kernels.plainness import Plainness, is_featureless, plainness
from nuscope.analyze.sizing.kernels.scene import Scene, survey
from nuscope.analyze.sizing.kernels.seams import join_across_seams
from nuscope.analyze.sizing.kernels.splitting import label_particles
from nuscope.analyze.sizing.kernels.views import MOST_PIXELS, WELL_SEEN_PX, views_of

_PLAIN_SHARE, _FAIR_SHARE = 0.97, 0.7
_SHAPED_SHARE = 0.9  # the network does less well on rods
_MANY = 100
_CONVINCING_SCORE, _CONVINCING_CLARITY = 0.95, 8.0


@dataclass(frozen=True)
class Segmentation:
    """`method` is the one that was used. Where they were measured, `clarity` is the particles'
    contrast over the noise, and `reliability` the F1 score to expect. `outline_error` is a
    95 % bound of the error that all diameters may share, as a share of them.
    `missed` counts fainter blobs that stand out but could not be outlined."""

    labels: np.ndarray
    method: str
    clarity: float | None = None
    reliability: float | None = None
    outline_error: float = 0.0
    missed: int = 0


def segment(
    image: np.ndarray, step: tuple[float, ...], method: str, dark: bool | None, separate: bool
) -> Segmentation:
    """Label the particles of a finite image whose pixels measure `step` (y, x).

    With the method "labels" the image is a mask.
    """
    values, least_noise = _as_float(image)
    if least_noise is None:
        return Segmentation(np.zeros(image.shape, np.int32), method)
    # Necks and edges are judged on square pixels.
    rows, columns = (round(n * s / min(step)) for n, s in zip(image.shape, step, strict=True))
    if (rows, columns) != image.shape:
        values = cv2.resize(values, (columns, rows))
    if method == "labels":
        mask = (values > 0.5).view(np.uint8)
        found = Segmentation(label_particles(mask, mask.copy() if separate else None), method)
    elif method == "otsu":
        scene, level = survey(values, dark, least_noise), otsu_level(values)
        mask = (values <= level if scene.dark else values > level).view(np.uint8)
        labels = label_particles(mask, mask.copy() if separate else None)
        found = Segmentation(labels, method, scene.clarity or None)
    else:
        found = _outlined(values, survey(values, dark, least_noise), method, dark)
        if method != "half_height":
            found = replace(found, outline_error=move_to_edges(found.labels, values))
        found = _with_faint(found, values, least_noise)
    labels = found.labels
    if not separate:
        labels = cv2.connectedComponents((labels > 0).view(np.uint8), connectivity=4)[1]
    if labels.shape != image.shape:
        labels = cv2.resize(labels, image.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    if method == "labels":
        labels *= image > 0  # holes were filled only to find the necks
    return replace(found, labels=labels)


def _outlined(values: np.ndarray, scene: Scene, method: str, dark: bool | None) -> Segmentation:
    """Half-height outlines where they plainly explain the image; elsewhere the network decides
    what is a particle, and takes over those outlines that fit."""
    outlines = half_height_outlines(scene)
    labels = label_particles(outlines.mask, outlines.cores, scene.roughness_px)
    plain = plainness(labels, scene)
    trust = plain.rounded * (1 if plain.explained else 0.7) if plain.count else None
    simple = Segmentation(labels, "half_height", scene.clarity or None, trust)
    if method == "half_height" or (method == "auto" and _suffices(plain, values.size)):
        return simple
    agreed = agree(views_of(values, _expected_px(plain)), values.shape)
    found = agreed.labels > 0
    doubtful = agreed.best_score < _CONVINCING_SCORE and scene.clarity < _CONVINCING_CLARITY
    if doubtful and (not plain.diameter or is_featureless(values)):
        return Segmentation(np.zeros_like(labels), "network")
    if not found.any():
        return (
            simple
            if plain.rounded > _FAIR_SHARE
            else Segmentation(agreed.labels, "network", None, 0.0)
        )
    if dark not in (None, values[found].mean() < values.mean()):
        return simple
    is_fair = plain.explained and plain.rounded > _FAIR_SHARE
    if plain.shaped or not is_fair:
        join_across_seams(agreed.labels, values)
    sure = plain.typical & is_fair
    labels = with_exact_outlines(agreed.labels, labels, sure)
    return Segmentation(labels, "network", None, agreed.reliability)


def _with_faint(found: Segmentation, values: np.ndarray, least_noise: float) -> Segmentation:
    """With the fainter population, if there is one; what cannot be sized costs reliability."""
    labels, count = found.labels, int(found.labels.max())
    if not count:
        return found
    faint = find_faint(values, labels, count, least_noise)
    if faint.labels is not None:
        labels = np.where((labels == 0) & (faint.labels > 0), faint.labels + count, labels)
    if not faint.missed and faint.labels is None:
        return found
    sized = np.count_nonzero(np.bincount(labels.ravel())[1:])
    return replace(
        found,
        labels=labels,
        reliability=(found.reliability or 0.0) * 2 * sized / (2 * sized + faint.missed),
        outline_error=max(found.outline_error, faint.outline_error),
        missed=faint.missed,
    )


def _suffices(plain: Plainness, pixels: int) -> bool:
    too_fine = plain.diameter * math.sqrt(MOST_PIXELS / pixels) < WELL_SEEN_PX
    if too_fine and plain.count >= _MANY:
        return plain.explained or plain.rounded >= _FAIR_SHARE
    return plain.explained and plain.rounded >= (_SHAPED_SHARE if plain.shaped else _PLAIN_SHARE)


def _expected_px(plain: Plainness) -> float:
    """The size that the network should be shown well, or 0. Many ragged regions may be noise, so
    they are not worth an enlargement."""
    if plain.explained or plain.rounded > _FAIR_SHARE:
        return plain.diameter
    return max(plain.diameter, 1.5 * WELL_SEEN_PX) if plain.count >= _MANY else 0.0


def _as_float(image: np.ndarray) -> tuple[np.ndarray, float | None]:
    """Values near zero in float32, and the least noise to assume; None if they are all equal."""
    low, high = float(image.min()), float(image.max())
    if low == high:
        return image, None
    if image.dtype.itemsize <= 2 and image.dtype.kind != "f":
        return image.astype(np.float32), min(0.3, 0.02 * (high - low))
    return ((image.astype(np.float64) - low) / (high - low)).astype(np.float32), 1e-4
