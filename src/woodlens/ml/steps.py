"""The few kinds of plain step that every fitted pipeline is frozen into. Each maps rows to rows.

The last step of a pipeline gives one score a class, on the scale of a logit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np

from woodlens.core import Array
from woodlens.ml.runtime import open_session

# A class without a single vote is unlikely, not impossible.
_LEAST_SHARE = 0.01


class Step(Protocol):
    def __call__(self, rows: Array) -> Array: ...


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
