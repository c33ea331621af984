"""Amounts of elements with their covariance, through scaling and normalising."""

from dataclasses import dataclass

import numpy as np

from nuscope.analyze.kernels.intervals import Z95


@dataclass(frozen=True)
class Amounts:
    """Unnormalised amounts with their covariance."""

    values: np.ndarray
    covariance: np.ndarray

    @property
    def errors(self) -> np.ndarray:
        return np.sqrt(np.maximum(self.covariance.diagonal(), 0))

    def scaled(self, factors: np.ndarray | float) -> "Amounts":
        factors = np.broadcast_to(factors, self.values.shape)
        return Amounts(self.values * factors, self.covariance * np.outer(factors, factors))

    def doubted(self, relative: np.ndarray) -> "Amounts":
        """With further independent relative errors."""
        return Amounts(self.values, self.covariance + np.diag((relative * self.values) ** 2))

    def percents(self) -> "Amounts":
        """Normalised to 100, with negative amounts taken as none."""
        present = np.maximum(self.values, 0)
        shares = present / present.sum()
        slopes = (np.eye(len(shares)) - shares[:, None]) * 100 / present.sum()
        return Amounts(100 * shares, slopes @ self.covariance @ slopes.T)

    def ratio(self, above: int, below: int) -> tuple[float, tuple[float, float]]:
        """One amount over another that is clearly not zero, with Fieller's 95 % interval.

        That of the inverse ratio is its inverse, which no symmetric interval's is.
        """
        pair = [above, below]
        sizes = np.maximum(self.values[pair], 0)
        form = np.outer(sizes, sizes) - Z95**2 * self.covariance[np.ix_(pair, pair)]
        reach = np.sqrt(max(form[0, 1] ** 2 - form[0, 0] * form[1, 1], 0))
        low, high = np.maximum((form[0, 1] + np.array([-reach, reach])) / form[1, 1], 0)
        return float(sizes[0] / sizes[1]), (float(low), float(high))

    def columns(self, name: str, most: float = 100.0) -> dict[str, np.ndarray]:
        """The amounts and the ends of their 95 % intervals."""
        values, reach = np.maximum(self.values, 0), Z95 * self.errors
        low, high = np.maximum(values - reach, 0), np.minimum(values + reach, most)
        return {name: values, f"{name}_low": low, f"{name}_high": high}
