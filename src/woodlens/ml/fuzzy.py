"""A fuzzy rule base as a frozen step: trapezoidal terms on a grid, and weighted IF-THEN rules."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from woodlens.core import Array
from woodlens.ml.steps import softmax

TNorm = Literal["product", "minimum"]


@dataclass(frozen=True)
class FuzzyGrid:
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
    """Each class's share of the weighted firing of all rules."""

    # Rules x variables: the number of a term.
    antecedents: Array
    consequents: Array
    confidences: Array
    class_count: int

    def __call__(self, rows: Array) -> Array:
        votes = softmax(self.log_firing(rows, self.antecedents)) * self.confidences
        return np.array([np.bincount(self.consequents, row, self.class_count) for row in votes])
