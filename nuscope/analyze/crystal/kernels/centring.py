"""Finding the centre of a diffraction pattern, and the ellipticity of its rings."""

import math

import cv2
import numpy as np

from nuscope.analyze.crystal.kernels.rings import ANGLES, ARCS, Frame, reach, unrolled
from nuscope.analyze.kernels.channels import smoothed
from nuscope.analyze.kernels.levels import in_order, median, quantiles
from nuscope.analyze.kernels.peaks import local_maxima, refine_maxima

_SEARCH_SIDE_PX = 384


def merged(pattern: np.ndarray, step: int) -> np.ndarray:
    """Means of `step` × `step` pixels; those left over at the far edges are dropped."""
    if step == 1:
        return pattern
    rows, columns = (max(size // step, 1) for size in pattern.shape)
    kept = pattern[: rows * step, : columns * step].astype(np.result_type(pattern, np.float32))
    return cv2.resize(kept, (columns, rows), interpolation=cv2.INTER_AREA)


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
    values -= float(
        quantiles(in_order(values.ravel()[:: max(values.size // 50_000, 1) | 1]), 0.005)
    )
    values = np.sqrt(values.clip(0))
    neighbours = cv2.dilate(values, np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8))
    return np.minimum(values, 2 * neighbours + float(values.mean()))


def symmetry_centre(roots: np.ndarray) -> tuple[np.ndarray, float]:
    """The point about which a `compressed` pattern best matches itself turned by 180°.

    Also gives that match as a correlation.
    """
    step = -(-max(roots.shape) // _SEARCH_SIDE_PX)
    small = cv2.GaussianBlur(merged(roots, step), (0, 0), 1)
    smooth = cv2.GaussianBlur(small, (0, 0), 1.5)
    dark = (smooth < 0.55 * median(smooth)).astype(np.uint8)
    lit = 1 - cv2.dilate(dark, np.ones((7, 7), np.uint8)).astype(np.float32)  # no beam stop
    lit = lit if lit.mean() > 0.5 else np.ones_like(lit)
    small = np.log1p(small / np.float32(small.mean() + 1e-30))
    near, wide = (
        cv2.GaussianBlur(small * lit, (0, 0), blur) / (cv2.GaussianBlur(lit, (0, 0), blur) + 1e-12)
        for blur in (4, 8)
    )
    broad = np.where(lit, small, wide) - np.average(small, weights=lit)
    detail = (small - near) * lit
    coarse, fine = _self_convolved(broad), _self_convolved(detail)
    best = local_maxima(coarse + fine, -np.inf)[:1]
    twice = refine_maxima(coarse + fine, best)[0]
    return (twice / 2 + 0.5) * step - 0.5, float(coarse[tuple(best[0])])


def _self_convolved(values: np.ndarray) -> np.ndarray:
    """Over the sum of squares, so that it is 1 at twice the centre of a symmetric image."""
    padded = np.zeros([cv2.getOptimalDFTSize(2 * size) for size in values.shape], np.float32)
    padded[: len(values), : values.shape[1]] = values / (np.linalg.norm(values) + 1e-30)
    spectrum = cv2.dft(padded)
    return cv2.idft(cv2.mulSpectrums(spectrum, spectrum, 0), flags=cv2.DFT_SCALE)


def refine_frame(roots: np.ndarray, frame: Frame, *, move: bool = True) -> Frame:
    """Shift and stretch the frame until every sector shows the rings at the same radii.

    Gauss–Newton from blurred to sharp. A stretch that the data do not demand is dropped.
    """
    radii = reach(roots.shape, frame)
    angles = ANGLES[:, None]
    shifts = [np.sin(angles) * frame.aspect, np.cos(angles)]
    stretches = [-np.cos(2 * angles) * np.arange(radii), np.sin(2 * angles) * np.arange(radii)]
    moves = np.array(np.broadcast_arrays(*shifts, *stretches), np.float32)
    moves[:2] *= move
    roots, unit = cv2.GaussianBlur(roots, (0, 0), max(0.7, radii / 400)), max(radii / 256, 1)
    settled = 0.0
    for blur in np.array([4, 4, 2.5, 2.5, 1.5, 1.5, 1, 1]) * unit:
        if blur == settled:
            continue
        polar, seen = unrolled(roots, frame, radii)
        detail = cv2.GaussianBlur(polar, (0, 1), blur) - cv2.GaussianBlur(polar, (0, 1), 3 * blur)
        seen = cv2.erode(seen.astype(np.uint8), np.ones((1, 2 * int(2 * blur) + 1), np.uint8))
        mean = (detail * seen).sum(axis=0) / np.maximum(seen.sum(axis=0, dtype=np.float32), 1)
        residual = (detail - mean) * seen
        variance = smoothed((residual**2).sum(axis=0) / (seen.sum(axis=0) + 1), 2 * blur)
        weight = 1 / (variance + 0.2 * np.median(variance) + 1e-20)
        weight = (weight * (seen.mean(axis=0) > 0.25)).astype(np.float32)
        slopes = moves * (-np.gradient(mean) * seen)
        normal = ((slopes * weight).reshape(4, -1) @ slopes.reshape(4, -1).T).astype(float)
        inverse = np.linalg.pinv(normal + np.diag([1e-2, 1e-2, 1e3, 1e3]))
        pulls = inverse @ (slopes * (weight * residual)).reshape(4, ARCS, -1).sum(axis=-1)
        step = pulls.sum(axis=1).clip(
            -blur * np.array([1, 1, 0.01, 0.01]), blur * np.array([1, 1, 0.01, 0.01])
        )
        y, x, p, q = np.r_[frame.centre, frame.stretch] + step
        error = 1.3 * math.sqrt(ARCS) * pulls.std(axis=1, ddof=1)
        frame = Frame((y, x), frame.aspect, (p, q), tuple(error))
        if np.abs(step * (1, 1, radii, radii)).max() < 0.05 * blur:
            settled = blur
    if math.hypot(*frame.stretch) < 3 * max(frame.error[2:]) or math.hypot(*frame.stretch) > 0.1:
        return Frame(frame.centre, frame.aspect, error=frame.error)
    return frame
