"""The few kinds of plain step that every fitted pipeline is frozen into, and fitting a pipeline stage by stage.

Each step maps rows to rows. The last step of a pipeline gives one score a class, on the scale of a logit.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np

from woodlens.core import Array
from woodlens.ml.runtime import open_session

# Added to each share, so that a class without a vote is unlikely but not impossible.
_LEAST_SHARE = 0.01

TNorm = Literal["product", "minimum"]

_LIMIT_DEVIATIONS = 6.0


class Step(Protocol):
    def __call__(self, rows: Array) -> Array: ...


@dataclass(frozen=True)
class Standardise:
    mean: Array
    deviation: Array
    # In deviations. A feature that hardly varied in training would otherwise outvote all the rest.
    limit: float

    def __call__(self, rows: Array, out: Array | None = None) -> Array:
        scaled = np.subtract(rows, self.mean, out=out)
        scaled /= self.deviation
        return np.clip(scaled, -self.limit, self.limit, out=scaled)


@dataclass(frozen=True)
class Affine:
    # Outputs x inputs.
    weights: Array
    bias: Array

    def __call__(self, rows: Array) -> Array:
        return rows @ self.weights.T + self.bias


@dataclass(frozen=True)
class Activation:
    # `log_share` turns votes or densities into scores.
    function: Literal["tanh", "relu", "log_share"]

    def __call__(self, rows: Array) -> Array:
        if self.function == "log_share":
            return np.log(rows / rows.sum(axis=1, keepdims=True) + _LEAST_SHARE)
        return np.tanh(rows) if self.function == "tanh" else np.maximum(rows, 0)


@dataclass(frozen=True)
class Kernel:
    """A Gaussian kernel's value at each of the points."""

    points: Array
    gamma: float
    # As shares of their sum, which stay defined far from every point.
    normalised: bool = False

    def __call__(self, rows: Array) -> Array:
        exponents = -self.gamma * squared_distances(rows, self.points)
        return softmax(exponents) if self.normalised else np.exp(exponents)


@dataclass(frozen=True)
class Neighbours:
    """Votes of the nearest points. A tie goes to the class of the nearest."""

    points: Array
    labels: Array
    count: int

    def __call__(self, rows: Array) -> Array:
        nearest = np.argsort(squared_distances(rows, self.points), axis=1, kind="stable")[:, : self.count]
        votes = np.zeros((len(rows), self.labels.max() + 1))
        np.add.at(votes, (np.arange(len(rows))[:, None], self.labels[nearest]), 1 + 0.01 * 0.5 ** np.arange(self.count))
        return votes


@dataclass(frozen=True)
class Trees:
    """The summed votes of decision trees, whose nodes are numbered in one run. A leaf is its own child."""

    roots: Array
    columns: Array
    thresholds: Array
    # Nodes x 2: where to go at or under the threshold, and over it.
    children: Array
    # Node n's votes are entries vote_starts[n] to vote_starts[n + 1] of the next two.
    vote_starts: Array
    vote_classes: Array
    vote_weights: Array
    class_count: int

    def __call__(self, rows: Array) -> Array:
        nodes, row_numbers = np.tile(self.roots, (len(rows), 1)), np.arange(len(rows))[:, None]
        while (self.children[nodes, 0] != nodes).any():
            over = rows[row_numbers, self.columns[nodes]] > self.thresholds[nodes]
            nodes = self.children[nodes, over.astype(int)]
        votes = np.zeros((len(rows), self.class_count))
        entries, ends = self.vote_starts[nodes], self.vote_starts[nodes + 1]
        while (left := entries < ends).any():
            np.add.at(votes, (np.nonzero(left)[0], self.vote_classes[entries[left]]), self.vote_weights[entries[left]])
            entries = entries + 1
        return votes


@dataclass(frozen=True)
class Graph:
    """An ONNX graph from float32 rows to rows, for a learner that was trained with torch."""

    graph: bytes

    @cached_property
    def _session(self) -> Any:
        return open_session(self.graph, threads=1)

    def __call__(self, rows: Array) -> Array:
        return self._session.run(None, {self._session.get_inputs()[0].name: rows.astype(np.float32)})[0]


@dataclass(frozen=True)
class FuzzyGrid:
    """Evenly spaced trapezoidal terms (low, medium, high) for each variable."""

    # For each variable, the centre of its first term and the distance between centres.
    origins: Array
    spacings: Array
    terms: int
    t_norm: TNorm

    def positions(self, rows: Array) -> Array:
        """In units of the grid. The outer terms are shoulders, which stay at 1 however far out a value lies."""
        return np.clip((rows - self.origins) / self.spacings, 0, self.terms - 1)

    def log_firing(self, rows: Array, antecedents: Array) -> Array:
        """Rows x rules: the logarithm of how well each row fits each rule's IF."""
        gaps = abs(self.positions(rows)[:, :, None] - np.arange(self.terms))
        trapezoids = np.clip(1.5 - 2 * gaps, 0, 1)
        log_trapezoids = np.log(trapezoids, out=np.full_like(gaps, -np.inf), where=trapezoids > 0)
        # In twenty variables a new sample fires no rule at all. With a faint tail, the nearest rule still answers.
        memberships = np.maximum(log_trapezoids, np.log(0.3) - 2 * gaps**2).astype(np.float32)
        combine = np.add if self.t_norm == "product" else np.minimum
        firing = np.zeros((len(rows), len(antecedents)), np.float32)
        for variable, terms in enumerate(antecedents.T):
            combine(firing, memberships[:, variable][:, terms], out=firing)
        return firing


@dataclass(frozen=True)
class FuzzyRules(FuzzyGrid):
    """Weighted IF-THEN rules. The output is each class's share of the weighted firing of all rules."""

    # Rules x variables: the number of a term.
    antecedents: Array
    consequents: Array
    confidences: Array
    class_count: int

    def __call__(self, rows: Array) -> Array:
        votes = softmax(self.log_firing(rows, self.antecedents)) * self.confidences
        return np.array([np.bincount(self.consequents, row, self.class_count) for row in votes])


@dataclass(frozen=True)
class Examples:
    """What every reduction and learner takes."""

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


def run_steps(steps: Sequence[Step], rows: Array) -> Array:
    for step in steps:
        rows = step(rows)
    return rows


def squared_distances(rows: Array, points: Array) -> Array:
    lengths = np.einsum("ij,ij->i", rows, rows)[:, None] + np.einsum("ij,ij->i", points, points)
    return np.maximum(lengths - 2 * rows @ points.T, 0)


def softmax(scores: Array) -> Array:
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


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
