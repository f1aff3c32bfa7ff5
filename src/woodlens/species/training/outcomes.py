"""A classifier's answers on photos that it was not fitted to, and the figures that follow from them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from woodlens.core import Array, Sample
from woodlens.ml import statistics
from woodlens.species.training.error_matrix import ErrorMatrix, kappa_z_test

STRANGER = -1


@dataclass(frozen=True)
class Answers:
    """One entry a photo in each."""

    samples: list[Sample]
    # Indexes into the classes, or STRANGER for a class that was not taught.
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
        return self.answers.subset(self.answers.labels != STRANGER)

    @cached_property
    def matrix(self) -> ErrorMatrix:
        return ErrorMatrix.count(self.classes, predicted=self.known.best, reference=self.known.labels)

    def summary(self) -> dict[str, Any]:
        known, matrix = self.known, self.matrix
        strangers = self.answers.labels == STRANGER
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
            "unknown_of_known": unknown[~strangers].mean(),
            "strangers": strangers.sum(),
            "unknown_of_strangers": unknown[strangers].mean() if strangers.any() else None,
            "familiarity_auc": statistics.roc_area(~strangers, self.answers.familiarity),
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

    def record(self) -> dict[str, Any]:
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


def _plain(value: Any) -> Any:
    """As JSON holds it: None where a figure is undefined."""
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and math.isnan(value) else value
