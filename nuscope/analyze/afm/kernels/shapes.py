"""Least-squares shapes through the masked pixels of a scan: one for each row, or one for all."""

from functools import lru_cache

import numpy as np
from numpy.polynomial.legendre import legvander

from nuscope.analyze.kernels.levels import least_squares

_FIT_SIDE = 100


@lru_cache(32)
def powers(size: int, degree: int) -> np.ndarray:
    """Legendre polynomials along a side, by (pixel, degree)."""
    return legvander(np.linspace(-1, 1, size), degree).astype(np.float32)


def fit_rows(values: np.ndarray, weights: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Each row's coefficients of `basis`, as (..., row, term); zero for a row of no weight."""
    sums = (values * weights) @ basis
    return np.einsum("yij,...yj->...yi", inverse_moments(weights, basis), sums)


def inverse_moments(weights: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The covariance of each row's coefficients, for pixels of unit variance."""
    terms = basis.shape[1]
    products = (basis[:, :, None] * basis[:, None]).reshape(len(basis), -1)
    moments = (weights.astype(np.float32, copy=False) @ products).reshape(-1, terms, terms)
    moments = moments + 1e-4 * np.eye(terms)
    return np.linalg.inv(moments) if terms > 1 else 1 / moments


def along_rows(coefficients: np.ndarray, width: int) -> np.ndarray:
    """The heights that these coefficients, by (row, degree), stand for."""
    if coefficients.shape[1] == 1:
        return coefficients.astype(np.float32)
    return coefficients.astype(np.float32) @ powers(width, coefficients.shape[1] - 1).T


def polynomial(heights: np.ndarray, mask: np.ndarray, degree: int, row_degree: int) -> np.ndarray:
    """The surface of a total degree through the masked heights.

    What a row cannot have of its own, a polynomial of `row_degree`, is fitted within rows, so that
    their faults cannot lean it.
    """
    columns, row_degree = _lines(heights.shape)[1], min(row_degree, degree)
    y, x = (powers(size, degree) for size in heights.shape)
    weights = shared_terms(heights, mask, degree, row_degree)[0]
    rest = heights[:, columns] - y @ weights @ x[columns].T
    own = fit_rows(rest, mask[:, columns], x[columns, : row_degree + 1])
    root = np.sqrt(mask[:, columns].sum(axis=1))
    for power, series in enumerate(own.T):
        terms = degree + 1 - power
        weights[:terms, power] = least_squares(y[:, :terms] * root[:, None], series * root)
    return along_rows(y @ weights, heights.shape[1])


def shared_terms(
    heights: np.ndarray, regions: np.ndarray, degree: int, row_degree: int
) -> tuple[np.ndarray, np.ndarray]:
    """What all rows share beyond a polynomial of `row_degree` each, fitted where `regions` > 0.

    Gives Legendre coefficients by (power of y, power of x), and each region's height, so that
    steps do not lean the surface. Where no row ties two sets of regions, their largest are level.
    """
    rows, columns = _lines(heights.shape)
    y, x = powers(len(heights), degree)[rows], powers(heights.shape[1], degree)[columns]
    count, regions = int(regions.max()), regions[rows, columns]
    terms = [(j, i) for i in range(row_degree + 1, degree + 1) for j in range(degree + 1 - i)]
    parts = [regions == label for label in range(1, count + 1) if count > 1]
    shapes = [np.outer(y[:, j], x[:, i]) for j, i in terms]
    table = np.array([*shapes, *parts, heights[rows, columns]], float)
    seen, own = (regions > 0).astype(float), x[:, : row_degree + 1].astype(float)
    table -= np.tensordot(fit_rows(table, seen, own), own, (2, 1))
    table *= seen
    table = table.reshape(len(table), -1)
    products = table @ table.T
    anchors = np.r_[np.zeros(len(terms)), [part.mean() ** 3 for part in parts]]
    normal = products[:-1, :-1] + np.diag(1e-2 * anchors / max(anchors.max(initial=0), 1e-30))
    solution = np.linalg.lstsq(normal, products[:-1, -1], rcond=1e-10)[0]
    weights, levels = np.zeros((degree + 1, degree + 1)), np.zeros(count + 1, np.float32)
    for term, weight in zip(terms, solution, strict=False):
        weights[term] = weight
    levels[1 : len(parts) + 1] = solution[len(terms) :]
    return weights, levels


def _lines(shape: tuple[int, ...]) -> tuple[slice, ...]:
    """Enough of the rows and of the columns to fit a few numbers."""
    return tuple(slice(None, None, max(size // _FIT_SIDE, 1)) for size in shape)
