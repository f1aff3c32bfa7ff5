"""The two stages that Khoury Junior et al. fit to colour percentiles. The classifier and the detector share them.

`stepwise` selects features by Wilks' lambda, as SAS STEPDISC does, and reports Hotelling's T² between the classes.

`secant_mlp` is a network of tanh layers and logistic outputs. Its squared error is minimised on the full batch by the
one-step secant method (Battiti 1992), which is BFGS restarted from the identity at every step.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations, islice, pairwise
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt
from scipy.special import fdtrc

from woodlens.core import Array, UsageError
from woodlens.ml.statistics import grouped_folds
from woodlens.ml.steps import Activation, Examples, Fitted, affine

# A column that the chosen ones explain but for this share of its variance adds nothing.
_TOLERANCE = 1e-8

SIGNIFICANCE = 0.01
# A direction with a smaller share of the largest variance is rounding error in float32 features.
_NEGLIGIBLE = 1e-9

# The paper's 28 pairs.
SEARCHED = tuple((first, second) for first in range(14, 27, 2) for second in range(14, first + 1, 2))
_SIZES = re.compile(r"[1-9]\d{0,3}(-[1-9]\d{0,3})*")

# The error at a point, and a function that gives the gradient there, which a rejected trial never needs.
Objective = Callable[[Array], tuple[float, Callable[[], Array]]]

# Armijo's share of the promised decrease that a step must deliver.
_SUFFICIENT = 1e-3
_MOST_HALVINGS = 40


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


class _Run(NamedTuple):
    error: float
    iterations: int
    sizes: tuple[int, ...]
    point: Array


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


def layers_of(point: Array, sizes: Sequence[int]) -> list[tuple[Array, Array]]:
    """Each layer's weights (outputs x inputs) and bias, as views of one vector."""
    layers, start = [], 0
    for inputs, outputs in pairwise(sizes):
        middle = start + inputs * outputs
        layers.append((point[start:middle].reshape(outputs, inputs), point[middle : middle + outputs]))
        start = middle + outputs
    return layers


def squared_error(sizes: Sequence[int], rows: Array, targets: Array, point: Array) -> tuple[float, Callable[[], Array]]:
    """The mean over rows of the summed squared error, and its gradient by back-propagation."""
    layers, values = layers_of(point, sizes), [rows]
    for weights, bias in layers[:-1]:
        values.append(np.tanh(values[-1] @ weights.T + bias))
    # The logistic function, in a form that cannot overflow.
    outputs = (1 + np.tanh((values[-1] @ layers[-1][0].T + layers[-1][1]) / 2)) / 2
    misses = outputs - targets

    def gradient() -> Array:
        parts, slopes = [], misses * outputs * (1 - outputs) * (2 / len(rows))
        for depth in reversed(range(len(layers))):
            parts += [np.ones(len(rows), rows.dtype) @ slopes, (slopes.T @ values[depth]).ravel()]
            slopes = (slopes @ layers[depth][0]) * (1 - values[depth] ** 2) if depth else slopes
        return np.concatenate(parts[::-1])

    return float(np.square(misses).sum(dtype=float)) / len(rows), gradient


def secant_mlp(
    examples: Examples,
    out_of_time: Callable[[float], bool] = lambda _done: False,
    *,
    hidden: str = "14-14",
    patience: NonNegativeInt = 100,
    iterations: PositiveInt = 2000,
    restarts: PositiveInt = 5,
) -> Fitted:
    """A third of the groups stop the training, and choose among the restarts and the `hidden` sizes.

    hidden: sizes such as "14-14", several with commas between, or "search" for the paper's 28.
    patience: 0 trains on all the rows for `iterations`, and then the training error chooses among the restarts.
    out_of_time: is given the share of the runs done. Once it is true, the best network so far is taken.
    """
    candidates = _hidden_sizes(hidden)
    rows, targets = examples.rows, np.eye(len(examples.classes), dtype=examples.rows.dtype)[examples.labels]
    stops = grouped_folds(examples.labels, examples.groups, folds=3, seed=examples.seed) == 1
    # A class of one group must be learnt from, and cannot also stop the training.
    stops &= np.isin(examples.labels, examples.labels[~stops]) & bool(patience)
    if len(candidates) > 1 and not stops.any():
        raise UsageError("hidden sizes are chosen by the stopping part: give a patience above 0, and more groups")

    rng = np.random.default_rng(examples.seed)
    runs: list[_Run] = []
    for sizes in [(rows.shape[1], *each, targets.shape[1]) for _ in range(restarts) for each in candidates]:
        is_late = partial(out_of_time, len(runs) / (restarts * len(candidates)))
        if runs and is_late():
            break
        stopping = partial(squared_error, sizes, rows[stops], targets[stops])
        best = point = _first_point(sizes, targets, rng)
        least, best_step = np.inf, 0
        steps = descend(partial(squared_error, sizes, rows[~stops], targets[~stops]), point)
        for step, (point, training_error) in enumerate(islice(steps, iterations), 1):
            if (error := stopping(point)[0] if stops.any() else training_error) < least:
                best, least, best_step = point, error, step
            if 0 < patience <= step - best_step or is_late():
                break
        runs.append(_Run(least, best_step, sizes, best))

    least, best_step, sizes, best = min(runs, key=lambda run: run.error)
    by_sizes = {run.sizes[1:-1]: run.error for run in sorted(runs, key=lambda run: -run.error)}
    lines = [f"  hidden {'-'.join(map(str, each))}: error {error:.4f}" for each, error in sorted(by_sizes.items())]
    note = (
        f"A {'-'.join(map(str, sizes))} network after {best_step} iterations: the best of {len(runs)} runs, "
        f"with a squared error of {least:.4f} on the {'stopping' if stops.any() else 'training'} part."
    )
    frozen = [step for layer in layers_of(best, sizes) for step in (affine(*layer), Activation("tanh"))]
    return Fitted(tuple(frozen[:-1]), "\n".join([note, *lines * (len(lines) > 1)]))


def secant_direction(gradient: Array, step: Array, change: Array) -> Array:
    """From the last step, and the change in the gradient over it. Steepest descent where that shows no curvature."""
    curvature = step @ change
    if curvature <= 0:
        return -gradient
    along_change = step @ gradient / curvature
    along_step = change @ gradient / curvature - (1 + change @ change / curvature) * along_change
    return -gradient + along_step * step + along_change * change


def descend(objective: Objective, point: Array) -> Iterator[tuple[Array, float]]:
    """Each new point and its error, until no step lowers it."""
    error, gradient_here = objective(point)
    gradient = gradient_here()
    direction, length = -gradient, 1.0
    while (slope := float(gradient @ direction)) < 0:
        for _ in range(_MOST_HALVINGS):
            trial_error, gradient_there = objective(trial := point + length * direction)
            if trial_error < error + _SUFFICIENT * length * slope:
                break
            length /= 2
        else:
            return
        following = gradient_there()
        direction = secant_direction(following, trial - point, following - gradient)
        direction = direction if direction @ following < 0 else -following
        point, error, gradient, length = trial, trial_error, following, 1.5 * length
        yield point, error


def _unexplained(matrix: Array, column: int, given: Sequence[int]) -> float:
    products = matrix[list(given), column]
    return float(matrix[column, column] - products @ np.linalg.lstsq(matrix[np.ix_(given, given)], products)[0])


def _first_point(sizes: Sequence[int], targets: Array, rng: np.random.Generator) -> Array:
    point = np.zeros(sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes)), targets.dtype)
    layers = layers_of(point, sizes)
    for weights, _ in layers:
        weights[:] = rng.normal(0, weights.shape[1] ** -0.5, weights.shape)
    # Outputs that start at a half are driven far into the logistic's flat end, and rare classes never come back.
    shares = targets.mean(axis=0).clip(0.01, 0.99)
    layers[-1][1][:] = np.log(shares / (1 - shares))
    return point


def _hidden_sizes(text: str) -> Sequence[tuple[int, ...]]:
    if text == "search":
        return SEARCHED
    parts = [part.strip() for part in text.split(",")]
    if not all(map(_SIZES.fullmatch, parts)):
        raise UsageError(f'hidden is "{text}": write sizes as 14-14, several as 14-14,20-16, or search')
    return [tuple(map(int, part.split("-"))) for part in parts]
