"""The centre and ellipticity of a diffraction pattern, and its average around that centre."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft, ndimage

from nuscope.analyze.kernels.peaks import local_maxima, refine_maxima

_SECTORS = 180
_GROUPS = 12
_SEARCH_SIDE_PX = 384


@dataclass(frozen=True)
class Frame:
    """Where the rings lie: their centre (y, x) in pixels, and their stretch.

    A ring of radius r is the points `centre + r (1 + stretch) u` for unit vectors u, where
    `stretch` is the symmetric matrix [[p, q], [q, -p]], kept as (p, q). `aspect` is the pixel's
    height over its width; radii are in pixel widths. `error` is of y, x, p and q.
    """

    centre: tuple[float, float]
    aspect: float = 1.0
    stretch: tuple[float, float] = (0.0, 0.0)
    error: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)

    def matrix(self) -> np.ndarray:
        p, q = self.stretch
        return np.array([[1 + p, q], [q, 1 - p]]) / [[self.aspect], [1]]


@dataclass(frozen=True)
class Profile:
    """Means at whole radii, their standard errors, and the same means without each of some arcs."""

    mean: np.ndarray
    error: np.ndarray
    leave_out: np.ndarray


def looks_like_diffraction(image: np.ndarray) -> bool:
    """Whether a small bright region outshines an image that fades away from it."""
    small = cv2.resize(image.astype(np.float32), (64, 64), interpolation=cv2.INTER_AREA)
    dark, middle, bright = np.percentile(small, (5, 50, 99.8))
    y, x = np.nonzero(small >= np.percentile(small, 98))
    radius = np.hypot(*(np.indices(small.shape) - np.reshape((y.mean(), x.mean()), (2, 1, 1))))
    near, between, far = (np.median(small[(radius >= r) & (radius < 2 * r)]) for r in (5, 10, 20))
    compact = np.median(np.hypot(y - y.mean(), x - x.mean())) < 14
    return bool(compact and bright - middle > 8 * (middle - dark) and near >= between >= far)


def compressed(pattern: np.ndarray) -> np.ndarray:
    """Square roots above the dark level, which even out counting noise; hot pixels are cut."""
    values = (pattern - np.float64(pattern.min())).astype(np.float32)
    values -= np.percentile(values.ravel()[:: max(values.size // 50_000, 1) | 1], 0.5)
    values = np.sqrt(values.clip(0))
    neighbours = cv2.dilate(values, np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8))
    return np.minimum(values, 2 * neighbours + float(values.mean()))


def symmetry_centre(roots: np.ndarray) -> tuple[np.ndarray, float]:
    """The point about which a `compressed` pattern best matches itself turned by 180°.

    Also gives that match as a correlation.
    """
    step = -(-max(roots.shape) // _SEARCH_SIDE_PX)
    rows, columns = (max(size // step, 1) for size in roots.shape)
    small = cv2.resize(
        roots[: rows * step, : columns * step], (columns, rows), interpolation=cv2.INTER_AREA
    )
    small = cv2.GaussianBlur(small, (0, 0), 1)
    smooth = cv2.GaussianBlur(small, (0, 0), 1.5)
    dark = (smooth < 0.55 * np.median(smooth)).astype(np.uint8)
    lit = 1 - cv2.dilate(dark, np.ones((7, 7), np.uint8)).astype(np.float32)  # no beam stop
    lit = lit if lit.mean() > 0.5 else np.ones_like(lit)
    small = np.log1p(small / np.float32(small.mean() + 1e-30))
    padded = [fft.next_fast_len(2 * size, real=True) for size in small.shape]
    near, wide = (
        cv2.GaussianBlur(small * lit, (0, 0), blur) / (cv2.GaussianBlur(lit, (0, 0), blur) + 1e-12)
        for blur in (4, 8)
    )
    broad = np.where(lit, small, wide) - np.average(small, weights=lit)
    detail = (small - near) * lit
    coarse, fine = (
        fft.irfft2(fft.rfft2(part, padded) ** 2, padded) / (np.sum(part**2) + 1e-30)
        for part in (broad, detail)
    )
    best = local_maxima(coarse + fine, -np.inf)[:1]
    twice = refine_maxima(coarse + fine, best)[0]
    return (twice / 2 + 0.5) * step - 0.5, float(coarse[tuple(best[0])])


def _reach(shape: tuple[int, ...], frame: Frame) -> int:
    """The radius out to which a fair share of each ring is on the detector."""
    (y, x), (rows, columns) = frame.centre, shape
    sides = (max(y, rows - 1 - y) * frame.aspect, max(x, columns - 1 - x))
    return int(min(max(sides), 3 * min(sides), math.hypot(*shape))) + 1


def _unrolled(values: np.ndarray, frame: Frame, radii: int) -> tuple[np.ndarray, np.ndarray]:
    """Values by (sector, radius), and which are neither off the detector nor in a shadow."""
    angles = np.arange(_SECTORS) * 2 * np.pi / _SECTORS
    rays = frame.matrix() @ [np.sin(angles), np.cos(angles)]
    y, x = (np.reshape(frame.centre, (2, 1, 1)) + rays[..., None] * np.arange(radii)).astype(
        np.float32
    )
    polar = cv2.remap(values, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    seen = (y >= 0) & (x >= 0) & (y <= values.shape[0] - 1) & (x <= values.shape[1] - 1)
    smooth = cv2.blur(polar, (9, 1))
    ranked = np.sort(np.where(seen, smooth, np.inf), axis=0)
    usual = ranked[seen.sum(axis=0) * 3 // 5, np.arange(radii)]
    upper = ranked[np.maximum(seen.sum(axis=0) * 4 // 5 - 1, 0), np.arange(radii)]
    usual, upper = (np.nan_to_num(level, posinf=0) for level in (usual, upper))
    shadow = seen & (smooth < np.minimum(0.55 * usual, usual - 6 * (upper - usual)))
    return polar, seen & ~cv2.dilate(shadow.astype(np.uint8), np.ones((5, 9), np.uint8)).astype(
        bool
    )


def refine_frame(roots: np.ndarray, frame: Frame, *, move: bool = True) -> Frame:
    """Shift and stretch the frame until every sector shows the rings at the same radii.

    Gauss–Newton from blurred to sharp. A stretch that the data do not demand is dropped.
    """
    radii = _reach(roots.shape, frame)
    angles = np.arange(_SECTORS)[:, None] * 2 * np.pi / _SECTORS
    shifts = [np.sin(angles) * frame.aspect, np.cos(angles)]
    stretches = [-np.cos(2 * angles) * np.arange(radii), np.sin(2 * angles) * np.arange(radii)]
    moves = np.array(np.broadcast_arrays(*shifts, *stretches), np.float32)
    moves[:2] *= move
    roots, unit = cv2.GaussianBlur(roots, (0, 0), max(0.7, radii / 400)), max(radii / 256, 1)
    for blur in np.array([4, 4, 2.5, 2.5, 1.5, 1.5, 1, 1]) * unit:
        polar, seen = _unrolled(roots, frame, radii)
        detail = cv2.GaussianBlur(polar, (0, 1), blur) - cv2.GaussianBlur(polar, (0, 1), 3 * blur)
        seen = cv2.erode(seen.astype(np.uint8), np.ones((1, 2 * int(2 * blur) + 1), np.uint8))
        mean = (detail * seen).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
        residual = (detail - mean) * seen
        variance = ndimage.gaussian_filter1d(
            (residual**2).sum(axis=0) / (seen.sum(axis=0) + 1), 2 * blur
        )
        weight = 1 / (variance + 0.2 * np.median(variance) + 1e-20)
        weight *= seen.mean(axis=0) > 0.25
        slopes = moves * (-np.gradient(mean) * seen)
        normal = np.einsum("isr,jsr->ij", slopes * weight, slopes, optimize=True).astype(float)
        inverse = np.linalg.pinv(normal + np.diag([1e-2, 1e-2, 1e3, 1e3]))
        pulls = inverse @ (slopes * (weight * residual)).reshape(4, _GROUPS, -1).sum(axis=-1)
        step = pulls.sum(axis=1).clip(
            -blur * np.array([1, 1, 0.01, 0.01]), blur * np.array([1, 1, 0.01, 0.01])
        )
        y, x, p, q = np.r_[frame.centre, frame.stretch] + step
        error = 1.3 * math.sqrt(_GROUPS) * pulls.std(axis=1, ddof=1)
        frame = Frame((y, x), frame.aspect, (p, q), tuple(error))
    if math.hypot(*frame.stretch) < 3 * max(frame.error[2:]) or math.hypot(*frame.stretch) > 0.1:
        return Frame(frame.centre, frame.aspect, error=frame.error)
    return frame


def radial_average(pattern: np.ndarray, frame: Frame, roots: np.ndarray | None = None) -> Profile:
    """Each pixel is shared between its two nearest radii. With `roots`, shadows are left out."""
    radii = _reach(pattern.shape, frame)
    y, x = (
        np.arange(n, dtype=np.float32) - np.float32(c)
        for n, c in zip(pattern.shape, frame.centre, strict=True)
    )
    down, across = (
        row[0] * y[:, None] + row[1] * x for row in np.linalg.inv(frame.matrix()).astype(np.float32)
    )
    radius, angle = cv2.cartToPolar(across, down)
    sector = (angle * np.float32(_SECTORS / (2 * np.pi)) + 0.5).astype(np.int32) % _SECTORS
    whole, used = radius.astype(np.int32), radius < radii - 1
    if roots is not None:
        used &= _unrolled(roots, frame, radii)[1][sector, np.minimum(whole, radii - 1)]
    # Opposite arcs go together, so that spots come and go in pairs.
    cell = (sector[used] % (_SECTORS // 2)) * _GROUPS // (_SECTORS // 2) * radii + whole[used]
    part, values = (radius - whole)[used], pattern[used].astype(float)

    def summed(what: np.ndarray | float) -> np.ndarray:
        size = _GROUPS * radii
        both = np.bincount(cell, what * (1 - part), size) + np.bincount(cell + 1, what * part, size)
        return both.reshape(_GROUPS, radii)

    count, total = summed(1.0), summed(values)
    pixels = count.sum(axis=0)
    filled = np.flatnonzero(pixels > 0.5)
    if len(filled) < 2:
        return Profile(np.zeros(0), np.zeros(0), np.zeros((_GROUPS, 0)))
    mean = np.interp(np.arange(radii), filled, total.sum(axis=0)[filled] / pixels[filled])
    spread = summed((values - mean[whole[used]] - part * np.diff(mean)[whole[used]]) ** 2).sum(
        axis=0
    )
    # Spots make a ring vary around itself, but that is not noise: go by the radii between rings.
    variance, height = spread / np.maximum(pixels - 1, 1), mean - min(mean.min(), 0)
    usual, level = (ndimage.percentile_filter(one, 35, 21) for one in (variance, height))
    bound = 2 * usual * np.maximum(height / (level + 1e-30), 1)
    error = np.sqrt(
        np.where(usual > 0, np.minimum(variance, bound), variance) / np.maximum(pixels, 1)
    )
    error[pixels < 0.5 + 0.1 * np.arange(radii)] = np.inf
    leave_out = mean - (total - mean * count) / np.maximum(pixels - count, 1)
    return Profile(mean, error, leave_out)
