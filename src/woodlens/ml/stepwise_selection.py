"""Stepwise selection of features by Wilks' lambda, as SAS STEPDISC does it, and Hotelling's T² between classes."""

from collections.abc import Sequence
from itertools import combinations
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field
from scipy.special import fdtrc

from woodlens.core import Array
from woodlens.ml.steps import Examples, Fitted, affine

# A column that the chosen ones explain but for this share of its variance adds nothing.
_TOLERANCE = 1e-8

SIGNIFICANCE = 0.01
# A direction with a smaller share of the largest variance is rounding error in float32 features.
_NEGLIGIBLE = 1e-9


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


class Hotelling(NamedTuple):
    t_squared: float
    f: float
    p: float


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


def hotelling(first: Array, second: Array) -> Hotelling | None:
    """None if there are too few rows. Columns that others determine don't count as dimensions."""
    both = np.vstack([first, second]).astype(float)
    spread = both.std(axis=0)
    both = (both - both.mean(axis=0)) / np.where(spread > 0, spread, np.inf)
    variances, axes = np.linalg.eigh(both.T @ both)
    both = both @ axes[:, variances > _NEGLIGIBLE * variances[-1]]
    count, dimensions = both.shape
    if not dimensions or count - dimensions - 1 < 1:
        return None
    parts = np.split(both, [len(first)])
    gap = parts[0].mean(axis=0) - parts[1].mean(axis=0)
    residuals = np.vstack([part - part.mean(axis=0) for part in parts])
    # The trace of a ridge keeps two classes that no row confuses from giving a singular matrix.
    pooled = (residuals.T @ residuals + 1e-13 * np.diag(np.square(both).sum(axis=0))) / (count - 2)
    t_squared = float(len(first) * len(second) / count * gap @ np.linalg.solve(pooled, gap))
    f = (count - dimensions - 1) * t_squared / ((count - 2) * dimensions)
    return Hotelling(t_squared, f, float(fdtrc(dimensions, count - dimensions - 1, f)))


def hotelling_table(rows: Array, labels: Array, classes: Sequence[str]) -> str:
    """F for each pair of classes, and the pairs that cannot be told apart."""
    pairs = combinations(range(len(classes)), 2)
    tests = {(one, other): hotelling(rows[labels == one], rows[labels == other]) for one, other in pairs}
    width = max(map(len, classes))
    lines = [f"Hotelling's T², as F (* not significant at {SIGNIFICANCE}, - too few samples):"]
    lines.append(" " * (width + 4) + "".join(f"{number:>8} " for number in range(1, len(classes))))
    for other, name in enumerate(classes):
        cells = [tests[one, other] for one in range(other)]
        texts = (f"{test.f:8.2f}{'*' if test.p > SIGNIFICANCE else ' '}" if test else f"{'-':>8} " for test in cells)
        lines.append(f"{other + 1:>3} {name:<{width}}{''.join(texts)}".rstrip())
    alike = [
        f"{classes[one]} and {classes[other]}" for (one, other), test in tests.items() if test and test.p > SIGNIFICANCE
    ]
    return "\n".join(
        lines + [f"These may be merged, since the features don't tell them apart: {'; '.join(alike)}."] * bool(alike)
    )


def _unexplained(matrix: Array, column: int, given: Sequence[int]) -> float:
    products = matrix[list(given), column]
    return float(matrix[column, column] - products @ np.linalg.lstsq(matrix[np.ix_(given, given)], products)[0])
