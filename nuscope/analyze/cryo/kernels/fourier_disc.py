"""The low frequencies of particle images, as short vectors that are quick to turn and shift."""

import numpy as np
from scipy import fft, sparse

from nuscope.analyze.cryo.kernels.boxes import soft_disc

_OVERSAMPLING = 2  # so that bilinear turning blurs little


class FourierDisc:
    """Half-plane coefficients up to `radius` cycles a box, sorted by ring, about the box's centre.

    References are masked to `mask_share` of the box. Shifts are (y, x), as shares of the box.
    """

    def __init__(self, radius: int, mask_share: float) -> None:
        y, x = np.mgrid[-radius : radius + 1, : radius + 1].reshape(2, -1)
        rings = np.rint(np.hypot(y, x)).astype(int)
        kept = np.flatnonzero((rings <= radius) & ((x > 0) | (y > 0)))
        kept = kept[np.argsort(rings[kept], kind="stable")]
        self.y, self.x, self.rings = y[kept], x[kept], rings[kept] - 1
        self.radius, self.counts = radius, np.bincount(self.rings)
        self.grid = fft.next_fast_len(2 * _OVERSAMPLING * radius, real=True)
        self.mask = soft_disc(self.grid, mask_share)
        self.angles = np.arange(4 * radius) * (2 * np.pi / (4 * radius))
        # A half turn is a complex conjugate, so only the first half is ever interpolated.
        self._turning = sparse.vstack([self._turn(a) for a in self.angles[: 2 * radius]], "csr")

    def _turn(self, angle: float) -> sparse.csr_array:
        """Turns a grid's content from +x toward +y."""
        middle, targets = self.grid // 2, np.flatnonzero(self.mask)
        y, x = np.divmod(targets, self.grid)
        source = (x - middle + 1j * (y - middle)) * np.exp(-1j * angle) + middle * (1 + 1j)
        (top, down), (left, across) = np.divmod(source.imag, 1), np.divmod(source.real, 1)
        weights, sources = [], []
        for dy, dx in np.ndindex(2, 2):
            weights.append((down if dy else 1 - down) * (across if dx else 1 - across))
            sources.append((top + dy) % self.grid * self.grid + (left + dx) % self.grid)
        cells = np.tile(targets, 4), np.concatenate(sources).astype(int)
        return sparse.csr_array((np.float32(np.concatenate(weights)), cells), (self.grid**2,) * 2)

    def ring_means(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, np.cumsum(self.counts) - self.counts, -1) / self.counts

    def ramps(self, shifts: np.ndarray) -> np.ndarray:
        """The factors that undo each shift."""
        phase = (2 * np.pi * shifts @ np.array([self.y, self.x])).astype(np.float32)
        return np.cos(phase) + 1j * np.sin(phase)

    def of(self, images: np.ndarray) -> np.ndarray:
        size = images.shape[-1]
        picked = fft.rfft2(images, norm="forward")[..., self.y, self.x]
        return picked * self.ramps(np.full(2, size // 2 / size))

    def images(self, coefficients: np.ndarray) -> np.ndarray:
        size = self.grid
        plane = np.zeros((*coefficients.shape[:-1], size, size // 2 + 1), np.complex64)
        plane[..., self.y, self.x] = coefficients * self.ramps(np.full(2, -(size // 2) / size))
        plane[..., -self.y[self.x == 0], 0] = plane[..., self.y[self.x == 0], 0].conj()
        return fft.irfft2(plane, (size, size), norm="forward")

    def turned(self, references: np.ndarray) -> np.ndarray:
        """(class, coefficient) → (class, angle, coefficient), masked."""
        flat = (self.images(references) * self.mask).reshape(len(references), -1)
        half = self.of((self._turning @ flat.T).T.reshape(len(flat), -1, self.grid, self.grid))
        return np.concatenate([half, half.conj()], axis=1)

    def turned_back(self, by_angle: np.ndarray) -> np.ndarray:
        """(class, angle, coefficient) → (class, coefficient): each turned back, and summed."""
        first, second = np.split(by_angle, 2, axis=1)
        flat = self.images(first + second.conj()).reshape(len(by_angle), -1)
        return self.of((self._turning.T @ flat.T).T.reshape(-1, self.grid, self.grid))
