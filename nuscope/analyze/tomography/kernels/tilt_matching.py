"""Aligning all tilts at once, by how well one specimen can explain them.

Each slice across the axis is taken as a random field under a Gaussian envelope. Its projections
are then jointly normal, with a covariance in closed form, and the specimen drops out: the shifts
maximise the likelihood of the projections alone. This is projection matching with
the reconstruction solved exactly, so Gauss–Newton steps also settle the errors that vary slowly
with tilt, which matching against a reprojection hardly moves.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.linalg import lapack
from scipy.ndimage import map_coordinates, median_filter, spline_filter

from nuscope.analyze.tomography.kernels.tilt_field import Field
from nuscope.analyze.tomography.kernels.tilt_frames import Pose, centred
from nuscope.model.caller import progress
from nuscope.model.threads import ordered_map

_BLUR = 0.7  # of the images, in samples
_GRAINS = ((0.85, 1.0), (2.0, 4.0), (5.0, 12.0))  # sizes in samples, and variances
_MISFIT = 2e-3  # the share of the variance that no specimen need explain
_SLAB_TRUST = 0.5  # a slab's envelope is only roughly Gaussian, so its images count for more
_SETTLED = 0.002  # samples
_MOST_STEPS = 20
_THICKNESSES = (0.02, 0.035, 0.06, 0.1, 0.17, 0.3)  # of a slab's envelope, in field widths


@dataclass(frozen=True)
class Fit:
    """A pose, each tilt's `confidence`, and the share of a tilt that the others predict.

    `envelope` is the specimen's (z, x) standard deviation in pixels, and `axis_error` the
    standard error of the axis in radians.
    """

    pose: Pose
    confidence: np.ndarray
    explained: float = 0.0
    envelope: tuple[float, float] | None = None
    axis_error: float = 0.0


class Samples:
    """The images blurred for, and sampled on, a grid of at most `columns` across the field."""

    def __init__(self, images: np.ndarray, field: Field, columns: int, noise: float) -> None:
        self.field = field
        self.step = max(2 * field.half_width / columns, 1.0)
        self.across = centred(min(columns, int(2 * field.half_width)), self.step)
        self.along = np.arange(field.top, field.bottom + 0.01, self.step)
        blur = _BLUR * self.step
        self.noise = noise**2 / (4 * math.pi * blur**2)
        blurred = (cv2.GaussianBlur(image, (0, 0), blur) for image in images)
        self._splines = [spline_filter(image, 3, np.float32, "mirror") for image in blurred]

    def at(self, pose: Pose) -> np.ndarray:
        """(tilt, across, along)."""

        def read(index: int) -> np.ndarray:
            # OpenCV rounds positions to 1/32 pixel, and the fit would then hang on the last bit.
            spline = self._splines[index]
            places = pose.positions(index, spline.shape, self.along, self.across)
            return map_coordinates(spline, places, mode="mirror", prefilter=False)

        values = np.array(list(ordered_map(read, range(len(self._splines)))))
        if not self.field.isolated:
            values -= values.mean(axis=1, keepdims=True)  # the film's own thickness
        return np.ascontiguousarray(values.transpose(0, 2, 1))


def refine(samples: Samples, tilts: np.ndarray, fit: Fit, find_axis: bool = False) -> Fit:
    """Improve a fit's shifts, and perhaps its axis."""
    pose, values = fit.pose, samples.at(fit.pose)
    envelope = fit.envelope or _envelope(samples, tilts, values, fit.confidence)
    factor, noise = _factorised(samples, tilts, envelope, values, fit.confidence)
    precision = np.tril(lapack.spotri(factor, lower=True, overwrite_c=True)[0])
    precision += np.tril(precision, -1).T
    slopes, gradient = _derivatives(values, precision, noise, find_axis)
    hessian = _curvature(slopes, precision)
    for step in range(_MOST_STEPS * (1 + find_axis)):
        progress(step, 2 * _MOST_STEPS, "matching projections")
        change = -np.linalg.solve(hessian, gradient)
        change /= max(np.percentile(np.abs(change), 90), 2 * abs(change[-1]), 1)
        moved = pose.moved(*change[:-1].reshape(2, -1).clip(-1.5, 1.5) * samples.step)
        pose = Pose(moved.shifts, pose.axis + change[-1] / (len(samples.across) / 2))
        values = samples.at(pose)
        if max(np.percentile(np.abs(change), 90), abs(change[-1])) < _SETTLED:
            break
        before, gradient = gradient, _derivatives(values, precision, noise, find_axis)[1]
        if fit.confidence.min() >= 0.5 or find_axis:  # a spoilt image wanders, and teaches nothing
            hessian = _learned(hessian, change, gradient - before)
    return Fit(pose, *_judged(values, precision), envelope, fit.axis_error)


def _envelope(
    samples: Samples, tilts: np.ndarray, values: np.ndarray, confidence: np.ndarray
) -> tuple[float, float]:
    """Round for an object; for a slab, the thickness under which the images are likeliest."""
    width = 2 * samples.field.half_width
    if samples.field.isolated:
        return width / 5, width / 5

    def surprise(envelope: tuple[float, float]) -> float:
        factor, _ = _factorised(samples, tilts, envelope, values, confidence)
        white = lapack.strtrs(factor, values.reshape(len(factor), -1), lower=True)[0]
        return math.log(np.mean(white**2) + 1e-30) + 2 * np.log(factor.diagonal()).mean()

    return min(((share * width, 1.5 * width) for share in _THICKNESSES), key=surprise)


def _factorised(
    samples: Samples,
    tilts: np.ndarray,
    envelope: tuple[float, float],
    values: np.ndarray,
    confidence: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The Cholesky factor of the samples' covariance, and the noise's block for each tilt."""
    at = samples.across / samples.step
    covariance = _ray_covariance(tilts, at, np.array(envelope) / samples.step)
    covariance /= covariance.diagonal().mean()
    level = samples.noise / (np.mean(values**2) + 1e-30) + _MISFIT
    level *= 1 if samples.field.isolated else _SLAB_TRUST
    blurred = np.exp(-(np.subtract.outer(at, at) ** 2) / (4 * _BLUR**2)) + 0.05 * np.eye(len(at))
    noise = np.multiply.outer(level / np.maximum(confidence, 0.01) ** 2, blurred)
    for index, block in enumerate(noise):
        own = slice(index * len(at), (index + 1) * len(at))
        covariance[own, own] += block
    factor = lapack.spotrf(covariance.T, lower=True, overwrite_a=True)[0]
    return factor, noise.astype(np.float32)


def _ray_covariance(tilts: np.ndarray, at: np.ndarray, envelope: np.ndarray) -> np.ndarray:
    """Between all rays: for white noise under a Gaussian envelope, a bivariate normal density.

    Only the upper blocks are filled.
    """
    rays = np.column_stack([np.sin(tilts), np.cos(tilts)]) * envelope
    shared = rays @ rays.T
    count, at = len(tilts), at.astype(np.float32)
    covariance = np.zeros((count, len(at), count, len(at)), np.float32)
    for grain, variance in _GRAINS:
        own = shared.diagonal() + grain**2
        for i in range(count):
            slope = (shared[i, i:] / own[i]).astype(np.float32)
            rest = (own[i:] - shared[i, i:] ** 2 / own[i]).astype(np.float32)[:, None]
            scale = np.log(variance * grain / np.sqrt(own[i] * rest)).astype(np.float32)
            exponent = (at - np.outer(at, slope)[..., None]) ** 2 / (-2 * rest) + scale
            exponent -= (at**2 / np.float32(2 * own[i]))[:, None, None]
            covariance[i, :, i:] += np.exp(np.maximum(exponent, -20))
    return covariance.reshape(count * len(at), -1)


def _derivatives(
    values: np.ndarray, precision: np.ndarray, noise: np.ndarray, find_axis: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The samples' slopes with a shift along the axis, one across it and a turn of the axis.

    Also the misfit's gradient: in each tilt's shifts, then in the turn. All are in samples, the
    turn at the field's side.
    """
    misfit = _weighted(precision, values)
    clean = values - noise @ misfit
    x, y = (centred(size).astype(np.float32) for size in values.shape[1:])
    # Without soft ends, an image could gain by pushing a strong feature out of the field.
    ends = np.sin(np.pi / 2 * np.minimum((y[-1] - np.abs(y)) / 4, 1)) ** 2
    along, across = ends * _slope(ends * clean, 2), _slope(clean, 1)
    turn = (across * y * ends**2 - along * x[:, None]) * (2 * find_axis / len(x))
    slopes = np.array([along, across, turn])
    return slopes, _gathered(slopes, misfit)


def _gathered(slopes: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Each parameter's slope times `other`. All tilts share the last parameter."""
    sums = (slopes * other).sum(axis=(2, 3), dtype=float)
    return np.append(sums[:2], sums[2].sum())


def _weighted(precision: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (precision @ values.reshape(len(precision), -1)).reshape(values.shape)


def _curvature(slopes: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """The Gauss–Newton estimate of the misfit's Hessian."""
    _, count, columns, rows = slopes.shape
    hessian = np.zeros((2 * count + 1,) * 2)
    for at, rays in enumerate(slopes[:2].reshape(2, -1, rows)):
        products = (rays @ rays.T * precision).reshape(count, columns, -1).sum(axis=1)
        own = slice(at * count, (at + 1) * count)
        hessian[own, own] = products.reshape(count, count, columns).sum(axis=2)
    hessian[-1, -1] = np.vdot(slopes[2], _weighted(precision, slopes[2]))
    return hessian + np.eye(len(hessian)) * (1e-3 * np.median(hessian.diagonal()) + 1e-30)


def _learned(hessian: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The BFGS update for a step and the gradient's change over it, with Powell's damping."""
    expected = hessian @ step
    bend, found = step @ expected, step @ change
    if found < 0.2 * bend:
        change = expected + 0.8 * bend / (bend - found) * (change - expected)
    gained = np.outer(change, change) / (step @ change)
    return hessian + gained - np.outer(expected, expected) / bend


def _slope(values: np.ndarray, axis: int) -> np.ndarray:
    """Fourth-order central differences, and lower orders at the ends."""
    slope = np.gradient(values, axis=axis)
    np.moveaxis(slope, axis, 0)[1:-1] -= np.moveaxis(np.diff(slope, 2, axis=axis), axis, 0) / 6
    return slope


def _judged(values: np.ndarray, precision: np.ndarray) -> tuple[np.ndarray, float]:
    """Each tilt's confidence, from how the others predict it, and the typical share predicted."""
    count, columns, _ = values.shape
    misfit = _weighted(precision, values)
    own = np.einsum("iaib->iab", precision.reshape(count, columns, count, columns))
    errors = np.linalg.solve(own, misfit).var(axis=(1, 2)) + 1e-30
    spread = values.var(axis=(1, 2)) + 1e-30
    usual = median_filter(errors, 9, mode="mirror")
    usual[[0, -1]] *= 4  # the ends are extrapolated
    usual += 2 * _MISFIT * np.median(spread)
    return np.minimum(2 * usual / errors, 1.0), float(np.median(1 - errors / spread))
