"""Fits one modality of a fused model, and calibrates it on groups held out of its training set."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from woodlens.core import Array
from woodlens.ml import Examples, Settings, Stage, fit_stages, fit_temperature, grouped_folds, softmax
from woodlens.species.features.base import Feature
from woodlens.species.fusion import Modality
from woodlens.species.gallery import Gallery
from woodlens.species.predictor import ModalityOutput, Predictor, feature_rows
from woodlens.species.training.data_set import TrainingSet
from woodlens.species.training.recipe import Recipe

# These lie within each fold of the outer cross-validation, so there are few.
_FOLDS = 3
# Without this floor, training samples that are nearly identical would make every new sample look unfamiliar.
_LEAST_SPREAD = 0.03

_SHARPENINGS = (1, 2, 4, 8)
_SHARES = (0, 0.3, 0.6, 0.9, 1)
# Each class starts with this many right answers, so that a rare one isn't given away to its neighbours.
_PRIOR_ANSWERS = 0.5


@dataclass(frozen=True)
class _Encoded:
    """A training set with its features fitted. The inner folds share them, as codebooks are slow and use no labels."""

    kind: str
    training_set: TrainingSet
    examples: Examples
    stages: list[Stage]
    # By the sample's index.
    rows: dict[int, Array]

    def fit(self, chosen: Array) -> Modality:
        """Fit to the samples that `chosen` masks. The result takes encoded rows, not extracted features."""
        part, examples = self.training_set.subset(chosen), self.examples
        taken = np.isin(examples.groups, part.groups)
        labels = np.unique(examples.labels[taken], return_inverse=True)[1]
        subset = replace(
            examples, rows=examples.rows[taken], labels=labels, groups=examples.groups[taken], classes=part.classes
        )
        predictor = Predictor((Feature(),), fit_stages(subset, self.stages).steps, part.classes)
        points = (predictor.point([self.rows[at]]) for at in np.flatnonzero(chosen).tolist())
        has_class = np.isin(self.training_set.classes, part.classes)
        return Modality(self.kind, predictor, Gallery.of(points, part.labels.tolist(), []), has_class, chosen)

    def cross_validate(self, members: Array) -> Iterator[tuple[int, ModalityOutput]]:
        """Each sample's index and uncalibrated output, from a classifier that never saw its group."""
        training_set, own = self.training_set, self.training_set.subset(members)
        folds = np.full(len(members), -1)
        folds[members] = grouped_folds(
            own.labels, np.unique(own.groups, return_inverse=True)[1], folds=_FOLDS, seed=training_set.seed
        )
        for fold in range(folds.max() + 1):
            chosen = members & (folds != fold)
            if len(np.unique(training_set.labels[chosen])) < 2:
                continue
            modality = self.fit(chosen)
            for at in np.flatnonzero((folds == fold) & modality.has_class[training_set.labels]).tolist():
                yield at, modality.uncalibrated(modality.predictor.predict([self.rows[at]]))


def fit_modality(
    kind: str, recipe: Recipe, training_set: TrainingSet, members: Array, settings: Settings, *, keep_votes: bool
) -> tuple[Modality, dict[int, ModalityOutput]]:
    """Fit to the samples that `members` masks. Also returns its outputs for held-out samples, by their index.

    With `keep_votes`, calibration never changes which class it names.
    """
    own = training_set.subset(members)
    features, examples, stages = recipe.prepare(own, settings)
    extracted = dict(zip(np.flatnonzero(members), training_set.store.extracted(features, own.samples), strict=True))
    rows = {at: feature_rows(features, each) for at, each in extracted.items()}
    encoded = _Encoded(kind, training_set, examples, stages, rows)
    modality = encoded.fit(members)
    modality = replace(modality, predictor=replace(modality.predictor, features=features))
    held_out = dict(encoded.cross_validate(members))
    if not held_out:
        return modality, {}

    asked, scores = list(held_out), np.array([raw.scores for raw in held_out.values()])
    if keep_votes:
        modality = replace(modality, temperature=fit_temperature(scores, training_set.labels[asked]))
    else:
        temperature, confusion = fit_confusion(scores, training_set.labels[asked], training_set.groups[asked])
        modality = replace(modality, temperature=temperature, confusion=confusion)
    familiarity = [raw.familiarity * modality.predictor.typicality(extracted[at]) for at, raw in held_out.items()]
    low, usual = np.quantile(familiarity, [0.16, 0.5]).tolist()
    modality = replace(modality, usual_familiarity=usual, familiarity_spread=max(usual - low, _LEAST_SPREAD))
    return modality, {at: raw._replace(scores=modality.log_probabilities(raw.scores)) for at, raw in held_out.items()}


def fit_confusion(scores: Array, labels: Array, groups: Array) -> tuple[float, Array]:
    """A temperature, and a matrix that the softmax is then multiplied by. `scores` are held-out ones.

    A temperature alone can't express "surely one of these two, but not which", and fusion depends on that.
    How far the matrix follows the confusions is chosen by leaving out each group's own answers.
    """
    identity = np.eye(scores.shape[1])
    temperature, doubt = fit_temperature(scores, labels), 1 / (len(labels) + 2)
    owners = np.unique(np.column_stack([groups, labels]), axis=0, return_inverse=True)[1]
    candidates = []
    for sharpening, share in itertools.product(_SHARPENINGS, _SHARES):
        predicted = softmax(scores * sharpening / temperature)
        counts = predicted.T @ identity[labels] + _PRIOR_ANSWERS * identity
        own = np.zeros((owners.max() + 1, len(identity)))
        np.add.at(own, owners, predicted)
        left = (counts[:, labels].T - own[owners]) / (counts.sum(axis=1) - own[owners])
        right = (1 - share) * predicted[np.arange(len(labels)), labels] + share * (predicted * left).sum(axis=1)
        matrix = (1 - share) * identity + share * counts / counts.sum(axis=1, keepdims=True)
        loss = -np.log((1 - doubt) * right + doubt / len(identity)).mean()
        candidates.append((loss, temperature / sharpening, (1 - doubt) * matrix + doubt / len(identity)))
    return min(candidates, key=lambda candidate: candidate[0])[1:]
