"""A classifier's answers on samples that it was not fitted to, and the figures that follow from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from woodlens.core import Array, Sample
from woodlens.ml import statistics

UNTAUGHT = -1


@dataclass(frozen=True)
class Answers:
    """The answers for many samples. Each field has one entry a sample."""

    samples: list[Sample]
    # Indexes into the classes, or UNTAUGHT for a class that was not taught.
    labels: Array
    groups: Array
    probabilities: Array
    familiarity: Array

    def subset(self, mask: Array) -> Answers:
        samples = [self.samples[at] for at in np.flatnonzero(mask)]
        return Answers(samples, self.labels[mask], self.groups[mask], self.probabilities[mask], self.familiarity[mask])

    @property
    def best(self) -> Array:
        return self.probabilities.argmax(axis=1)

    @property
    def confidence(self) -> Array:
        return self.probabilities.max(axis=1)

    @property
    def right(self) -> Array:
        return self.best == self.labels


@dataclass(frozen=True)
class Outcomes:
    """One method's answers and figures."""

    method: str
    classes: tuple[str, ...]
    answers: Answers
    least_familiarity: float
    # Whether the groups are the user's trees or specimens, and not just the bursts that were found.
    groups_given: bool
    # Figures that only the caller knows, such as times.
    extras: dict[str, Any]

    @cached_property
    def known(self) -> Answers:
        """The photos of taught classes. Accuracy is that of their best candidate, even where "unknown" was said."""
        return self.answers.subset(self.answers.labels != UNTAUGHT)

    @cached_property
    def matrix(self) -> ErrorMatrix:
        return ErrorMatrix.count(self.classes, predicted=self.known.best, reference=self.known.labels)

    def summary(self) -> dict[str, Any]:
        known, matrix = self.known, self.matrix
        untaught = self.answers.labels == UNTAUGHT
        unknown = self.answers.familiarity < self.least_familiarity
        several_groups = len(np.unique(known.groups)) > 1
        trees = len(self._trees[0])
        figures = {
            "method": self.method,
            "accuracy": matrix.accuracy,
            "accuracy_95": statistics.accuracy_95(known.right, known.groups, trees) if several_groups else None,
            "mean_class_accuracy": np.nanmean(matrix.sensitivity),
            "group_accuracy": self._group_accuracy() if self.groups_given else None,
            "groups_given": self.groups_given,
            "kappa": matrix.kappa,
            "kappa_variance": matrix.kappa_variance,
            "calibration_error": statistics.calibration_error(known.confidence, known.right),
            "photos": len(known.samples),
            "groups": len(np.unique(known.groups)),
            "unknown_of_known": unknown[~untaught].mean(),
            "strangers": untaught.sum(),
            "unknown_of_strangers": unknown[untaught].mean() if untaught.any() else None,
            "familiarity_auc": statistics.roc_area(~untaught, self.answers.familiarity),
        }
        return {key: _plain(value) for key, value in figures.items()} | self.extras

    def per_class(self) -> list[dict[str, Any]]:
        known, matrix = self.known, self.matrix
        columns: dict[str, Any] = {
            "photos": matrix.reference,
            "precision": matrix.precision,
            "sensitivity": matrix.sensitivity,
            "specificity": matrix.specificity,
            "omission": matrix.omission,
            "commission": matrix.commission,
            "kappa": matrix.class_kappa,
            "auc": [statistics.roc_area(known.labels == at, each) for at, each in enumerate(known.probabilities.T)],
        }
        return [
            {"label": name} | {key: _plain(values[at]) for key, values in columns.items()}
            for at, name in enumerate(self.classes)
        ]

    def to_dict(self) -> dict[str, Any]:
        return self.summary() | {"classes": self.per_class(), "matrix": self.matrix.counts.tolist()}

    @cached_property
    def _trees(self) -> tuple[Array, Array]:
        """Each pair of a group and a class, and the pair that each photo has."""
        return np.unique(np.column_stack([self.known.groups, self.known.labels]), axis=0, return_inverse=True)

    def _group_accuracy(self) -> float:
        """With one answer for a group's photos of a class, as `identify` gives it. NaN if no group has two."""
        known, (trees, members) = self.known, self._trees
        summed = np.zeros((len(trees), len(self.classes)))
        np.add.at(summed, members, np.log(np.maximum(known.probabilities, 1e-300)))
        return float((summed.argmax(axis=1) == trees[:, 1]).mean()) if len(trees) < len(members) else math.nan


@dataclass(frozen=True)
class ErrorMatrix:
    """The confusion matrix and its figures (Congalton and Green, Assessing the Accuracy of Remotely Sensed Data).

    Rows are the predicted classes, and columns the reference classes. A share whose total is zero is NaN.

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


def paired_tests(first: Outcomes, second: Outcomes) -> dict[str, Any]:
    """For two methods on the same photos: the Z test of their kappas, and a bootstrap of the difference in accuracy."""
    z, z_p = kappa_z_test(first.matrix, second.matrix)
    gains = first.known.right.astype(float) - second.known.right
    resampled = statistics.bootstrap_means(gains, first.known.groups)
    return {
        "method": second.method,
        "z": _plain(z),
        "z_p": _plain(z_p),
        "accuracy_gain": float(gains.mean()),
        "accuracy_gain_95": statistics.central_95(resampled),
        "bootstrap_p": statistics.two_sided_p(resampled),
    }


def kappa_z_test(first: ErrorMatrix, second: ErrorMatrix) -> tuple[float, float]:
    """Z and its two-sided p for two kappas, taken as independent."""
    z = float(_share(first.kappa - second.kappa, math.sqrt(first.kappa_variance + second.kappa_variance)))
    z = 0.0 if first.kappa == second.kappa else z
    return z, math.erfc(abs(z) / math.sqrt(2))


def _plain(value: Any) -> Any:
    """As JSON holds it: None where a figure is undefined."""
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and math.isnan(value) else value


def _share(part: Array | float, whole: Array | float) -> Array:
    return part / np.where(np.equal(whole, 0), np.nan, whole)
