"""Stepwise selection of features by Wilks' lambda, as SAS STEPDISC does it."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import fdtrc

from woodlens.core import Array
from woodlens.ml.fitting import Examples, Fitted, affine
from woodlens.ml.hotelling import hotelling_table

# A column that the chosen ones explain but for this share of its variance adds nothing.
_TOLERANCE = 1e-8


class Scatter:
    """The sums of squares and products within the classes, and in all."""

    def __init__(self, rows: Array, labels: Array) -> None:
        rows = rows.astype(float)
        classes, numbers = np.unique(labels, return_inverse=True)
        means = np.array([rows[labels == label].mean(axis=0) for label in classes])
        self.within, self.total = (each.T @ each for each in (rows - means[numbers], rows - rows.mean(axis=0)))
        self._between_freedom, self._within_freedom = len(classes) - 1, len(rows) - len(classes)

    def wilks_lambda(self, columns: Sequence[int]) -> float:
        own = np.ix_(columns, columns)
        return float(np.exp(np.linalg.slogdet(self.within[own])[1] - np.linalg.slogdet(self.total[own])[1]))

    def partial_test(self, column: int, given: Sequence[int]) -> tuple[float, float]:
        """F and p for what a column adds to the given ones."""
        within, total = (_unexplained(matrix, column, given) for matrix in (self.within, self.total))
        freedom = self._within_freedom - len(given)
        if total <= _TOLERANCE * self.total[column, column] or freedom < 1:
            return 0.0, 1.0
        f = max(total / max(within, _TOLERANCE * total) - 1, 0) * freedom / self._between_freedom
        return f, float(fdtrc(self._between_freedom, freedom, f))


def _unexplained(matrix: Array, column: int, given: Sequence[int]) -> float:
    products = matrix[list(given), column]
    return float(matrix[column, column] - products @ np.linalg.lstsq(matrix[np.ix_(given, given)], products)[0])


def select(scatter: Scatter, level: float) -> list[int]:
    """Each step drops the weakest column if it is no longer significant, or else adds the strongest that is."""
    chosen: list[int] = []
    columns = range(len(scatter.total))
    # SAS's limit on steps, which also ends a cycle.
    for _ in range(2 * len(columns)):
        staying = {
            column: scatter.partial_test(column, [each for each in chosen if each != column]) for column in chosen
        }
        if staying and staying[weakest := min(chosen, key=staying.__getitem__)][1] > level:
            chosen.remove(weakest)
            continue
        entering = {column: scatter.partial_test(column, chosen) for column in columns if column not in chosen}
        if not entering or entering[strongest := max(entering, key=entering.__getitem__)][1] >= level:
            break
        chosen.append(strongest)
    return chosen


def stepwise(examples: Examples, *, level: Annotated[float, Field(gt=0, lt=1)] = 0.15) -> Fitted:
    scatter, count = Scatter(examples.rows, examples.labels), len(examples.columns)
    if chosen := select(scatter, level):
        names = ", ".join(examples.columns[column] for column in chosen)
        note = (
            f"{len(chosen)} of {count} features, with a Wilks' lambda of {scatter.wilks_lambda(chosen):.4f}: {names}."
        )
    else:
        chosen, note = list(range(count)), "No feature separates the classes significantly, so all are kept."
    table = hotelling_table(examples.rows, examples.labels, examples.classes)
    step = affine(np.eye(count)[chosen], np.zeros(len(chosen)))
    return Fitted((step,), f"{table}\n{note}", tuple(examples.columns[column] for column in chosen))
