"""What every reduction and learner takes and returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from woodlens.core import Array
from woodlens.ml.steps import Affine, Standardise, Step, run_steps

_LIMIT_DEVIATIONS = 6.0


@dataclass(frozen=True)
class Examples:
    # Float32, one or more a photo.
    rows: Array
    # For each row, an index into `classes`. Every class has a row.
    labels: Array
    # For each row, the number of its group, for a learner that holds some out.
    groups: Array
    classes: tuple[str, ...]
    columns: tuple[str, ...]
    seed: int = 0
    # How the features were standardised, so that rules can be printed in their own units. None after a reduction.
    scaling: Standardise | None = None

    @property
    def total_variance(self) -> float:
        """Summed over the columns."""
        mean, lengths = self.rows.mean(axis=0), np.einsum("ij,ij->i", self.rows, self.rows)
        return max(float(lengths.mean() - mean @ mean), 1e-6)

    def in_own_units(self, column: int, value: float) -> float:
        return value if self.scaling is None else value * self.scaling.deviation[column] + self.scaling.mean[column]


@dataclass(frozen=True)
class Fitted:
    steps: tuple[Step, ...]
    # A description for people to read, such as its rules.
    explanation: str = ""
    # A reduction's names for its outputs.
    columns: tuple[str, ...] = ()


Stage = Callable[..., Fitted]


def fit_standardise(rows: Array) -> Standardise:
    mean = rows.mean(axis=0, dtype=float).astype(rows.dtype)
    # Row by row, since `std` would copy a matrix that may take gigabytes.
    deviation = np.sqrt(sum(np.square(row - mean) for row in rows) / len(rows))
    # A column that never varied says nothing, and rounding errors in it must not be magnified.
    constant = np.ptp(rows, axis=0) == 0
    return Standardise(mean, np.where(constant, np.inf, deviation).astype(rows.dtype), _LIMIT_DEVIATIONS)


def affine(weights: Array, bias: Array) -> Affine:
    """A step from weights of outputs x inputs."""
    return Affine(np.ascontiguousarray(weights, np.float32), np.asarray(bias, np.float32))


def fit_stages(examples: Examples, stages: Sequence[Stage]) -> Fitted:
    """Standardise the rows in place, and then fit each stage to what the one before it gives."""
    scaling = fit_standardise(examples.rows)
    steps: list[Step] = [scaling]
    explanations = []
    examples = replace(examples, rows=scaling(examples.rows, out=examples.rows), scaling=scaling)
    for stage in stages:
        fitted = stage(examples)
        steps += fitted.steps
        explanations.append(fitted.explanation)
        if fitted.columns:
            rows = run_steps(fitted.steps, examples.rows)
            examples = replace(examples, rows=rows, columns=fitted.columns, scaling=None)
    return Fitted(tuple(steps), "\n".join(filter(None, explanations)))
