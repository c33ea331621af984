"""The background of a height map, and the smooth shapes that are fitted to it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.polynomial.legendre import legvander

from nuscope.analyze.kernels.levels import least_squares, robust_sigma

_FIT_SIDE = 160
_LEAST_TERRACE = 0.02  # of the image


@dataclass(frozen=True)
class Ground:
    """`mask` is the background. `steps` is each terrace's height above the main one.

    `scatter` is the background's own roughness, and `floor` a height too small to matter.
    """

    mask: np.ndarray
    steps: np.ndarray
    scatter: float
    floor: float


def sample(values: np.ndarray, most: int = 40_000) -> np.ndarray:
    return values.ravel()[:: values.size // most + 1 | 1]


def row_jumps(heights: np.ndarray) -> np.ndarray:
    """The median rise from each row to the next, which features' edges hardly move."""
    return np.median(np.diff(heights[:, :: heights.shape[1] // 256 + 1], axis=0), axis=1)


def chained_rows(heights: np.ndarray) -> np.ndarray:
    """A copy in float32 whose every row lies on the one before; it needs no background."""
    offsets = np.concatenate([[0], np.cumsum(row_jumps(heights))]) + np.median(heights[0])
    return (heights - offsets[:, None]).astype(np.float32)


def row_means(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return np.einsum("yx,yx->y", values, mask) / np.maximum(mask.sum(axis=1), 1)


def polynomial(
    heights: np.ndarray, mask: np.ndarray, degree: int, regions: np.ndarray | None = None
) -> np.ndarray:
    """The least-squares surface of a total degree through the masked heights.

    Terms in x are fitted within rows, so row offsets cannot lean them. With `regions`, each
    region has a height of its own instead, so steps cannot.
    """
    y, x = (legvander(np.linspace(-1, 1, size), degree) for size in heights.shape)
    every = max(heights.shape[0] // _FIT_SIDE, 1), max(heights.shape[1] // _FIT_SIDE, 1)
    rows, columns = np.nonzero(mask[:: every[0], :: every[1]]) * np.array(every)[:, None]
    first = 1 if regions is None else 0
    terms = [(j, i) for j in range(degree + 1) for i in range(first, degree + 1 - j) if i + j]
    table = np.array([*(y[rows, j] * x[columns, i] for j, i in terms), heights[rows, columns]])
    group = rows if regions is None else regions[rows, columns]
    for column in table:
        column -= (np.bincount(group, column) / np.maximum(np.bincount(group), 1))[group]
    weights = np.zeros((degree + 1, degree + 1))
    weights[tuple(np.transpose(terms))] = least_squares(table[:-1].T, table[-1])
    surface = y @ weights @ x.T
    if regions is None:
        root = np.sqrt(mask.sum(axis=1))
        along_y = least_squares(y * root[:, None], row_means(heights - surface, mask) * root)
        surface += (y @ along_y)[:, None]
    return surface


def densest_level(values: np.ndarray) -> tuple[float, float]:
    """The commonest height and the scatter about it, undisturbed by features that cover most."""
    ordered = np.sort(values)
    some = max(len(ordered) // 8, 1)
    widths = ordered[some:] - ordered[:-some] if len(ordered) > 1 else np.zeros(1)
    start = int(np.argmin(widths))
    level = float(ordered[start + some // 2])
    scatter = float(widths[start]) / 0.315  # the densest eighth of a normal distribution
    for _ in range(4):
        near = ordered[np.abs(ordered - level) <= 3 * scatter]
        level, scatter = float(np.median(near)), robust_sigma(near)
    return level, scatter


def find_ground(heights: np.ndarray) -> Ground:
    """Tell background from features, whatever the tilt, bow and row offsets."""
    work = chained_rows(heights)
    floor = 1e-5 * float(np.ptp(heights)) + 1e-30
    regions, flat = _flat_regions(work, floor)
    # Chain the rows again without the slopes of features, whose small errors would add up.
    rises = row_means(np.diff(work, axis=0), (regions[1:] == regions[:-1]) & (regions[1:] > 0))
    work[1:] -= np.cumsum(rises).astype(np.float32)[:, None]
    rest = work - polynomial(work, flat, 3, regions).astype(np.float32)
    level, scatter = densest_level(sample(rest))
    rest -= level
    steps = _terraces(rest, regions * flat, max(scatter, floor))
    rest -= steps
    for _ in range(2):
        mask = _near_zero(rest, max(scatter, floor), regions == 0)
        rest -= polynomial(rest, mask, 3).astype(np.float32)
        rest -= row_means(rest, mask).astype(np.float32)[:, None]
        scatter = robust_sigma(sample(rest)[sample(mask)]) if sample(mask).any() else scatter
    return Ground(
        _near_zero(rest, max(scatter, floor), regions == 0), steps, max(scatter, floor), floor
    )


def _near_zero(rest: np.ndarray, scatter: float, steep: np.ndarray) -> np.ndarray:
    """Heights within the scatter, less the feet of features; everything, if too little is left."""
    off = (np.abs(rest) > 3.5 * scatter).view(np.uint8)
    feet = cv2.dilate(cv2.erode(off, np.ones((2, 2), np.uint8)), np.ones((5, 5), np.uint8))
    candidates = (((off | feet) == 0) & ~steep, off == 0)
    return next((mask for mask in candidates if mask.mean() > 0.1), np.ones(rest.shape, bool))


def _flat_regions(work: np.ndarray, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """The areas between steep edges, and which pixels belong to a large one."""
    smooth = cv2.GaussianBlur(work, (5, 5), 1)
    steep = np.zeros(work.shape, bool)
    for along in ((1, 0), (0, 1)):
        slope = cv2.Sobel(smooth, -1, *along)
        coarse = cv2.resize(slope, (24, 24), interpolation=cv2.INTER_NEAREST_EXACT)
        slope -= _bow_slope(coarse, work.shape)
        usual, scatter = densest_level(sample(slope))
        steep |= np.abs(slope - usual) > 5 * max(scatter, 20 * floor)
    count, regions = cv2.connectedComponents((~steep).view(np.uint8), connectivity=4)
    large = np.bincount(sample(regions), minlength=count) > _LEAST_TERRACE * len(sample(regions))
    large[0] = False
    return regions, large[regions] if large.any() else regions > 0 if count > 1 else steep


def _bow_slope(slopes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The plane through the commonest slopes, which is all that a bow makes of them."""
    rest, plane = slopes, np.zeros(slopes.shape)
    for _ in range(4):
        usual, scatter = densest_level(rest.ravel())
        near = np.abs(rest - usual) <= 4 * scatter
        plane = polynomial(slopes, near, 1, np.zeros(slopes.shape, int))
        rest = slopes - plane
    return cv2.resize(plane.astype(np.float32), shape[::-1])


def _terraces(rest: np.ndarray, regions: np.ndarray, scatter: float) -> np.ndarray:
    """The height of each large region that is as flat as the background but on another level."""
    owners, values = sample(regions), sample(rest)
    heights = np.zeros(regions.max() + 1, np.float32)
    counts = np.bincount(owners)
    for region in np.flatnonzero(counts > _LEAST_TERRACE * len(owners)):
        own = values[owners == region]
        if region and abs(np.median(own)) > 5 * scatter and robust_sigma(own) < 1.5 * scatter:
            heights[region] = np.median(own)
    return heights[regions]
