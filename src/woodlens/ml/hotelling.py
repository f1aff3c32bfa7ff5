"""Hotelling's T² between each pair of classes: whether their mean features differ at all."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from woodlens.core import Array

SIGNIFICANCE = 0.01
# A direction with a smaller share of the largest variance is rounding error in float32 features.
_NEGLIGIBLE = 1e-9


class Hotelling(NamedTuple):
    t_squared: float
    f: float
    p: float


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
