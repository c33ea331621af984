"""The specimen of the light simulator: stained cells on a slide that is not quite level."""

import numpy as np

from nuscope.instruments.simulation.optics import draw_balls, near

BLEACHING_S = 60.0
_CELLS, _CELL_UM = 96, 34.0
_PERIOD_UM = _CELLS * _CELL_UM
_SLOPE = np.array([0.001, -0.002])
# For each channel, the balls of one cell: how many, their radius and scatter in nuclear radii,
# and their brightness.
_STAINS = {
    "DAPI": ((1, 1.0, 0.0, 1.0), (5, 0.16, 0.5, 0.45)),
    "FITC": ((1, 2.0, 0.2, 0.5), (4, 0.3, 1.2, 0.3)),
    "TRITC": ((8, 0.18, 1.3, 1.0),),
    "brightfield": ((1, 2.0, 0.2, 0.08), (1, 1.0, 0.0, 0.15), (4, 0.16, 1.2, 0.15)),
}


class Slide:
    """Lengths are in µm, and pairs are (y, x). Each stain of each cell bleaches by itself."""

    def __init__(self, seed: int, empty: bool = False) -> None:
        rng = np.random.default_rng([seed, 0])
        cells = np.indices((_CELLS, _CELLS)).reshape(2, -1).T
        cells = cells[rng.random(len(cells)) < (0 if empty else 0.8)]
        count = len(cells)
        self.places = cells * _CELL_UM + rng.uniform(-10, 10, cells.shape)
        self.radii = rng.uniform(4, 6.5, count)
        self.heights = rng.normal(0, 0.25, count)
        self.stain_left = {channel: np.ones(count) for channel in _STAINS}
        self._brightness = rng.uniform(0.7, 1.0, count)
        self._scatter = rng.uniform(-1, 1, (count, 8, 2))

    def level(self, centre: np.ndarray, field: float) -> float:
        """The mean height of the cells in a field."""
        which, _ = self.cells(centre, field / 2)
        return float(centre @ _SLOPE + (self.heights[which].mean() if len(which) else 0))

    def cells(self, centre: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
        return near(self.places, centre, np.full(2, reach), _PERIOD_UM)

    def bleach(self, channel: str, centre: np.ndarray, field: float, seconds: float) -> None:
        lit, _ = self.cells(centre, 0.6 * field + 15)
        self.stain_left[channel][lit] *= np.exp(-seconds / BLEACHING_S)

    def stain(
        self,
        channel: str,
        centre: np.ndarray,
        focal_height: float,
        size: int,
        pixel: float,
        aperture: float,
    ) -> np.ndarray:
        """The stain's image, about 1 on a fresh nucleus in focus."""
        which, places = self.cells(centre, size * pixel / 2 + 25)
        nucleus = self.radii[which]
        strength = self._brightness[which] * self.stain_left[channel][which]
        heights = self.heights[which] + (places + centre) @ _SLOPE
        balls = [
            np.c_[
                places + self._scatter[which, ball] * scatter * nucleus[:, None],
                radius * nucleus,
                brightness * strength,
                aperture * (heights - focal_height),
            ]
            for count, radius, scatter, brightness in _STAINS[channel]
            for ball in range(count)
        ]
        y, x, radii, peaks, blurs = np.concatenate(balls).T
        sigma = float(np.hypot(0.11 / aperture / pixel, 0.5))
        return draw_balls(size, np.c_[y, x] / pixel, radii / pixel, peaks, blurs / pixel, sigma)
