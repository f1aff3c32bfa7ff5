"""Fitting one witness of a fused model, and calibrating it on groups held out of its own lesson."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from woodlens.core import Array
from woodlens.ml import Examples, Settings, fit_temperature, grouped_folds
from woodlens.species.features.base import Feature
from woodlens.species.gallery import Gallery
from woodlens.species.predictor import Opinion, Predictor, feature_rows
from woodlens.species.training.confusion_calibration import fit_confusion
from woodlens.species.training.recipe import Recipe, Stage, fit_stages
from woodlens.species.training.training_set import TrainingSet
from woodlens.species.witness import Witness

# These lie within each fold of the outer cross-validation, so there are few.
_FOLDS = 3
# Very like training samples would otherwise make every new one look strange.
_LEAST_SPREAD = 0.03


def fit_witness(
    kind: str, recipe: Recipe, training_set: TrainingSet, members: Array, settings: Settings, *, keep_votes: bool
) -> tuple[Witness, dict[int, Opinion]]:
    """Fit to the samples that `members` masks. Also returns its opinions of held-out samples, by their index.

    With `keep_votes`, calibration never changes which class it names.
    """
    own = training_set.subset(members)
    features, examples, stages = recipe.prepare(own, settings)
    extracted = dict(zip(np.flatnonzero(members), training_set.store.extracted(features, own.samples), strict=True))
    encoded = _Encoded(
        kind, training_set, examples, stages, {at: feature_rows(features, each) for at, each in extracted.items()}
    )
    witness = encoded.fit(members)
    witness = replace(witness, predictor=replace(witness.predictor, features=features))
    held_out = list(encoded.cross_validate(members))
    if not held_out:
        return witness, {}

    asked, scores = [at for at, _, _ in held_out], np.array([raw for _, raw, _ in held_out])
    if keep_votes:
        witness = replace(witness, temperature=fit_temperature(scores, training_set.labels[asked]))
    else:
        temperature, confusion = fit_confusion(scores, training_set.labels[asked], training_set.groups[asked])
        witness = replace(witness, temperature=temperature, confusion=confusion)
    familiarity = [each.familiarity * witness.predictor.typicality(extracted[at]) for at, _, each in held_out]
    low, usual = np.quantile(familiarity, [0.16, 0.5]).tolist()
    witness = replace(witness, usual_familiarity=usual, familiarity_spread=max(usual - low, _LEAST_SPREAD))
    return witness, {at: each._replace(scores=witness.log_probabilities(raw)) for at, raw, each in held_out}


@dataclass(frozen=True)
class _Encoded:
    """A lesson with its features fitted. Codebooks see no labels and are slow, so the inner folds share them."""

    kind: str
    training_set: TrainingSet
    examples: Examples
    stages: list[Stage]
    # By the sample's index.
    rows: dict[int, Array]

    def fit(self, chosen: Array) -> Witness:
        """A witness that takes rows in place of what its features extract."""
        part, examples = self.training_set.subset(chosen), self.examples
        taken = np.isin(examples.groups, part.groups)
        labels = np.unique(examples.labels[taken], return_inverse=True)[1]
        subset = replace(
            examples, rows=examples.rows[taken], labels=labels, groups=examples.groups[taken], classes=part.classes
        )
        predictor = Predictor((Feature(),), fit_stages(subset, self.stages).steps, part.classes)
        points = (predictor.point([self.rows[at]]) for at in np.flatnonzero(chosen).tolist())
        knows = np.isin(self.training_set.classes, part.classes)
        return Witness(self.kind, predictor, Gallery.of(points, part.labels.tolist(), []), knows, chosen)

    def cross_validate(self, members: Array) -> Iterator[tuple[int, Array, Opinion]]:
        """Each sample's index, raw scores and uncalibrated opinion, from a witness that never saw its group."""
        training_set, own = self.training_set, self.training_set.subset(members)
        folds = np.full(len(members), -1)
        folds[members] = grouped_folds(
            own.labels, np.unique(own.groups, return_inverse=True)[1], folds=_FOLDS, seed=training_set.seed
        )
        for fold in range(folds.max() + 1):
            chosen = members & (folds != fold)
            if len(np.unique(training_set.labels[chosen])) < 2:
                continue
            witness = self.fit(chosen)
            for at in np.flatnonzero((folds == fold) & witness.knows[training_set.labels]).tolist():
                scores = np.full(len(training_set.classes), -np.inf)
                evidence = witness.gallery.evidence(witness.predictor.predict([self.rows[at]]))
                scores[witness.knows] = evidence.scores
                opinion = witness.opinion([self.rows[at]])
                yield at, scores, opinion._replace(familiarity=witness.gallery.familiarity([evidence]))
