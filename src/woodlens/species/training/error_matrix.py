"""The error matrix and what is read from it (Congalton and Green, Assessing the Accuracy of Remotely Sensed Data)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from woodlens.core import Array


@dataclass(frozen=True)
class ErrorMatrix:
    """Rows are predicted and columns are reference. A share of nothing is NaN.

    >>> matrix = ErrorMatrix.count(["ash", "oak"], predicted=[0, 0, 1, 1], reference=[0, 1, 1, 1])
    >>> matrix.accuracy, matrix.kappa
    (0.75, 0.5)
    """

    classes: tuple[str, ...]
    counts: Array

    @classmethod
    def count(
        cls, classes: Sequence[str], *, predicted: Sequence[int] | Array, reference: Sequence[int] | Array
    ) -> ErrorMatrix:
        counts = np.zeros((len(classes), len(classes)), int)
        np.add.at(counts, (np.asarray(predicted), np.asarray(reference)), 1)
        return cls(tuple(classes), counts)

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    @property
    def predicted(self) -> Array:
        return self.counts.sum(axis=1)

    @property
    def reference(self) -> Array:
        return self.counts.sum(axis=0)

    @property
    def accuracy(self) -> float:
        return float(_share(self.counts.trace(), self.total))

    @property
    def sensitivity(self) -> Array:
        return _share(self.counts.diagonal(), self.reference)

    @property
    def precision(self) -> Array:
        return _share(self.counts.diagonal(), self.predicted)

    @property
    def specificity(self) -> Array:
        return 1 - _share(self.predicted - self.counts.diagonal(), self.total - self.reference)

    @property
    def omission(self) -> Array:
        return 1 - self.sensitivity

    @property
    def commission(self) -> Array:
        """Zero for a class that was never predicted, as Khoury Junior et al. print it."""
        return np.nan_to_num(1 - self.precision)

    @property
    def kappa(self) -> float:
        return float(_share(self.accuracy - self._chance, 1 - self._chance))

    @property
    def class_kappa(self) -> Array:
        """Conditional on the reference class, so it goes with omission."""
        expected = self.predicted * self.reference
        return _share(self.total * self.counts.diagonal() - expected, self.total * self.reference - expected)

    @property
    def kappa_variance(self) -> float:
        """For large samples of independent items (Hudson and Ramm, 1987)."""
        if math.isnan(self.kappa):
            return math.nan
        shares = self.counts / self.total
        rows, columns = shares.sum(axis=1), shares.sum(axis=0)
        right, chance = self.accuracy, self._chance
        third = shares.diagonal() @ (rows + columns)
        fourth = (shares * (columns[:, None] + rows) ** 2).sum()
        variance = (
            right * (1 - right) / (1 - chance) ** 2
            + 2 * (1 - right) * (2 * right * chance - third) / (1 - chance) ** 3
            + (1 - right) ** 2 * (fourth - 4 * chance**2) / (1 - chance) ** 4
        )
        return max(float(variance), 0.0) / self.total

    @property
    def _chance(self) -> float:
        return float(_share(self.predicted @ self.reference, self.total**2))


def kappa_z_test(first: ErrorMatrix, second: ErrorMatrix) -> tuple[float, float]:
    """Z and its two-sided p for two kappas, taken as independent."""
    z = float(_share(first.kappa - second.kappa, math.sqrt(first.kappa_variance + second.kappa_variance)))
    z = 0.0 if first.kappa == second.kappa else z
    return z, math.erfc(abs(z) / math.sqrt(2))


def _share(part: Array | float, whole: Array | float) -> Array:
    return part / np.where(np.equal(whole, 0), np.nan, whole)
