"""The geometry of a lift-out: its boxes, and a place for them on a map. Lengths are in nm."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

_TRENCH_PER_DEPTH = 1.3  # tan 52°: the lamella's foot must be seen for the undercut
_OVERHANG = 1000.0  # of the trenches, past each end
_CLEANING = 500.0  # left by the coarse beam, for the fine one
_SLIT = 700.0
_MOST_CANDIDATES = 400


@dataclass(frozen=True)
class Box:
    """A milled box: its middle and size along and across the lamella, and its depths."""

    name: str
    along: float
    across: float
    length: float
    width: float
    top: float
    bottom: float
    coarse: bool = False

    @property
    def volume(self) -> float:
        return self.length * self.width * (self.bottom - self.top)


@dataclass(frozen=True)
class Site:
    """The lamella's middle (y, x), and the angle of its length from +x toward +y, in radians."""

    centre: np.ndarray
    angle: float

    @property
    def axes(self) -> np.ndarray:
        """Rows: the (y, x) unit vectors along and across the lamella."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.array([[sin, cos], [cos, -sin]])

    def corners(self, length: float, width: float) -> np.ndarray:
        """The (y, x) of a rectangle about the middle."""
        signs = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        return self.centre + signs * (length / 2, width / 2) @ self.axes


def boxes(length: float, thickness: float, depth: float) -> list[Box]:
    """The cuts in milling order. They leave a bridge at the far end, to hold the lamella."""
    trench, face, floor = _TRENCH_PER_DEPTH * depth, thickness / 2, depth + _SLIT
    long, sides = length + 2 * _OVERHANG, (("front", 1), ("back", -1))
    return [
        *(
            Box(
                f"{side} trench",
                0,
                sign * (face + _CLEANING + trench / 2),
                long,
                trench,
                0,
                floor,
                True,
            )
            for side, sign in sides
        ),
        *(
            Box(f"{side} cleaning", 0, sign * (face + _CLEANING / 2), long, _CLEANING, 0, floor)
            for side, sign in sides
        ),
        Box("undercut", 0, 0, length, thickness, depth, floor),
        Box("side cut", -(length + _SLIT) / 2, 0, _SLIT, thickness, 0, floor),
    ]


def footprint(cuts: list[Box]) -> tuple[float, float]:
    """The length and width of the centred rectangle that holds all the boxes."""
    return (
        max(2 * abs(box.along) + box.length for box in cuts),
        max(2 * abs(box.across) + box.width for box in cuts),
    )


def long_axis(points: np.ndarray) -> float:
    """The angle of a cloud's longest direction; 0 if it is about round."""
    spread = np.cov(points.T, bias=True)
    difference, mixed = spread[1, 1] - spread[0, 0], 2 * spread[0, 1]
    is_round = math.hypot(difference, mixed) <= 0.05 * np.trace(spread)
    return 0.0 if is_round else math.atan2(mixed, difference) / 2


def find_site(
    target: np.ndarray,
    kept: np.ndarray,
    field: np.ndarray,
    angles: Iterable[float],
    size: tuple[float, float],
    slide: float,
    clearance: float,
) -> Site | None:
    """The first of `angles` with room for a rectangle of `size`, and the most central place.

    `target` are the (y, x) of the target's pixels, and `kept` those on the outlines of regions to
    keep. The lamella passes through the target, at most `slide` from its own middle, and the
    rectangle lies within the `field` (low and high y, x) and `clearance` away from what is kept.
    """
    middle = target.mean(axis=0)
    nearest = target[np.argsort(np.hypot(*(target - middle).T), kind="stable")]
    anchors = nearest[:: len(target) // _MOST_CANDIDATES + 1].copy()
    if len(target) > 1 and math.dist(nearest[0], middle) <= math.dist(*nearest[:2]):
        anchors[0] = middle
    half = np.array(size) / 2
    for angle in angles:
        axes = Site(middle, angle).axes
        slides = np.outer(np.linspace(-slide, slide, 9), axes[0])
        centres = (anchors[:, None] + slides).reshape(-1, 2)
        extent = half @ np.abs(axes)
        centres = centres[
            ((centres - extent >= field[0]) & (centres + extent <= field[1])).all(axis=1)
        ]
        # Missing the target sideways costs more than having it off-centre along the lamella.
        centres = centres[np.argsort(np.abs((centres - middle) @ axes.T) @ (1, 5), kind="stable")]
        obstacles, places = kept @ axes.T, centres @ axes.T
        while len(centres):
            hits = obstacles[(np.abs(obstacles - places[0]) < half + clearance).all(axis=1)]
            if not len(hits):
                return Site(centres[0], angle)
            deepest = hits[np.argmin((np.abs(hits - places[0]) - half).max(axis=1))]
            free = (np.abs(places - deepest) >= half + clearance).any(axis=1)
            centres, places = centres[free], places[free]
    return None
