"""Fits a fused model: first a classifier for each modality, and then the rule that joins them."""

import inspect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from woodlens.core import Array, Sample, UsageError
from woodlens.ml import Examples, Settings, Stage, call_with, fit_stages, fit_temperature, grouped_folds, softmax
from woodlens.species.features.base import Feature
from woodlens.species.features.pores import is_porous
from woodlens.species.fusion import PORES, Fusion, Modality, ModalityOutputs, Vote, WeightedSum
from woodlens.species.predictor import Gallery, ModalityOutput, Predictor, feature_rows
from woodlens.species.training.data_set import TrainingSet
from woodlens.species.training.recipe import Recipe, pore_views

# Wang and Zhao's recipe for spectra.
PAPER_SPECTRUM = Recipe(("spectrum",), "pca", "svm", {"range": "350-1000", "snv": True, "window": 3})
# Thousands of columns are better served by the linear learner, and a few by the SVM.
_WIDE_FEATURES = ("embedding", "bigd", "spectrum")
# How strongly the weights are drawn towards 1, which treats the modalities as independent.
_PRIOR = 1.0
_DISTANCE_FACTORS = (1, 0.7, 1.4, 0.5, 2, 0.25, 4)

# The folds that calibrate a modality. They are few, since each fold of the outer cross-validation repeats them.
_FOLDS = 3
# Without this floor, training samples that are nearly identical would make every new sample look unfamiliar.
_LEAST_SPREAD = 0.03

_SHARPENINGS = (1, 2, 4, 8)
_SHARES = (0, 0.3, 0.6, 0.9, 1)
# Each class starts with this many right answers, so that a rare one isn't given away to its neighbours.
_PRIOR_ANSWERS = 0.5


@dataclass(frozen=True)
class Fuse:
    """The fit function of a fused model. Its settings are `evidence`, and those of its default modalities."""

    # Features joined by "+", one for each modality. Those that the data lacks are left out.
    evidence: str
    by_vote: bool = False

    def offered_settings(self) -> dict[str, inspect.Parameter]:
        own = inspect.Parameter("evidence", inspect.Parameter.KEYWORD_ONLY, default=self.evidence, annotation=str)
        offered = {own.name: own}
        for recipe in self._recipes({}).values():
            offered |= recipe.offered_settings()
        return offered

    def can_use(self, sample: Sample, settings: Settings) -> bool:
        return any(recipe.can_use(sample, settings) for recipe in self._recipes(settings).values())

    def __call__(self, training_set: TrainingSet, **settings: Any) -> Fusion:
        recipes = self._recipes(settings)
        router: Feature | None = None
        porosity: list[bool | None] = [None] * len(training_set.samples)
        if self.by_vote and PORES in recipes:
            router, porosity = _route(training_set, settings)
        modalities, held_out = [], []
        for kind, recipe in recipes.items():
            members = np.array([recipe.can_use(sample, settings) for sample in training_set.samples])
            if router and kind == PORES:
                members &= np.array(porosity, bool)
            if len(np.unique(training_set.labels[members])) > 1:
                modality, outputs = fit_modality(kind, recipe, training_set, members, settings, keep_votes=self.by_vote)
                modalities.append(modality)
                held_out.append(outputs)
        if not modalities:
            raise UsageError(f"no kind of evidence ({', '.join(recipes)}) is there for two classes: add samples")

        scored = sorted(set().union(*held_out))
        results = [[outputs.get(at) for outputs in held_out] for at in scored]
        if self.by_vote:
            rule: Vote | WeightedSum = _fit_vote(results, scored, training_set.labels, porosity, len(modalities))
        else:
            rule = _fit_weights(results, training_set.labels[scored], modalities)
        explanation = _explanation(modalities, results, training_set.labels[scored])
        return Fusion(tuple(modalities), rule, training_set.classes, router, explanation)

    def _recipes(self, settings: Settings) -> dict[str, Recipe]:
        kinds = [kind.strip() for kind in settings.get("evidence", self.evidence).replace(",", "+").split("+")]
        if self.by_vote:
            if kinds == [PORES]:
                raise UsageError("a vote needs evidence besides pores, since a softwood has none: add bigd or spectrum")
            return {kind: PAPER_SPECTRUM if kind == "spectrum" else Recipe((kind,), None, "svm") for kind in kinds}
        return {kind: Recipe((kind,), None, "linear" if kind in _WIDE_FEATURES else "svm") for kind in kinds}


@dataclass(frozen=True)
class ByInput:
    """Chooses a recipe by what the data has: photos or spectra. If it has both, their features are fused."""

    photos: Recipe
    spectra: Recipe

    def offered_settings(self) -> dict[str, inspect.Parameter]:
        return self.photos.offered_settings() | self.spectra.offered_settings()

    def can_use(self, sample: Sample, settings: Settings) -> bool:
        return True

    def __call__(self, training_set: TrainingSet, **settings: Any) -> Predictor | Fusion:
        inputs = set().union(*(sample.inputs for sample in training_set.samples))
        if len(inputs) > 1:
            fuse = Fuse("+".join(self.photos.features + self.spectra.features))
            return fuse(training_set, **{**self.photos.defaults, **self.spectra.defaults, **settings})
        return (self.photos if "photo" in inputs else self.spectra)(training_set, **settings)


@dataclass(frozen=True)
class _EncodedSet:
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
        folds[members] = grouped_folds(own.labels, own.groups, folds=_FOLDS, seed=training_set.seed)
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
    encoded = _EncodedSet(kind, training_set, examples, stages, rows)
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


def _route(training_set: TrainingSet, settings: Settings) -> tuple[Feature | None, list[bool | None]]:
    """The pore feature, and whether each sample is porous. That is None for a sample without a photo."""
    (router,) = call_with(pore_views, settings, training_set)
    extracted = training_set.store.extracted([router], training_set.samples)
    porosity = [None if values is None else is_porous(values) for (values,) in extracted]
    return None if set(porosity) == {None} else router, porosity


def _fit_weights(results: Sequence[ModalityOutputs], labels: Array, modalities: Sequence[Modality]) -> WeightedSum:
    """Weights for all the modalities, for those of photos alone, and for those of spectra alone."""
    reads = np.array([modality.predictor.features[0].reads for modality in modalities])
    sets = np.unique([np.ones(len(reads), bool), *(reads == kind for kind in set(reads))], axis=0)
    weights = sets / sets.sum(axis=1, keepdims=True)
    for present, own in zip(sets, weights, strict=True):
        by_sample = [[each.scores for each in itertools.compress(outputs, present) if each] for outputs in results]
        complete = np.array([len(scores) == present.sum() for scores in by_sample], bool)
        if present.sum() > 1 and complete.any():
            own[present] = _likeliest_weights(np.array(list(itertools.compress(by_sample, complete))), labels[complete])
    return WeightedSum(sets, weights)


def _likeliest_weights(scores: Array, labels: Array) -> Array:
    """`scores` is samples x modalities x classes."""

    def loss(weights: Array) -> float:
        logs = log_softmax(np.einsum("swc,w->sc", scores, weights), axis=1)
        return float(_PRIOR * ((weights - 1) ** 2).sum() - logs[np.arange(len(labels)), labels].sum())

    return minimize(loss, np.ones(scores.shape[1]), bounds=[(0, 2)] * scores.shape[1]).x


def _fit_vote(
    results: Sequence[ModalityOutputs], scored: list[int], labels: Array, porosity: Sequence[bool | None], count: int
) -> Vote:
    """Bring the modalities' distances to one scale, and then weight each so that most ties are settled correctly."""
    routes = np.zeros((2, labels.max() + 1), bool)
    for label in range(routes.shape[1]):
        seen = {porous for porous in itertools.compress(porosity, labels == label) if porous is not None}
        routes[list(map(int, seen or {False, True})), label] = True
    weights = np.ones(count)
    for modality in range(count):
        distances = [each.distances[each.scores.argmax()] for outputs in results if (each := outputs[modality])]
        weights[modality] = 1 / (np.median(distances or [1]) or 1)

    def right(candidate: Array) -> int:
        vote = Vote(candidate, routes)
        return sum(
            vote(outputs, porosity[at]).argmax() == labels[at] for at, outputs in zip(scored, results, strict=True)
        )

    for own in np.eye(count, dtype=bool):
        weights = max((np.where(own, weights * factor, weights) for factor in _DISTANCE_FACTORS), key=right)
    return Vote(weights, routes)


def _explanation(modalities: Sequence[Modality], results: Sequence[ModalityOutputs], labels: Array) -> str:
    lines = ["Each kind of evidence alone, on groups held out:"]
    for index, modality in enumerate(modalities):
        right = [
            each.scores.argmax() == label
            for outputs, label in zip(results, labels, strict=True)
            if (each := outputs[index])
        ]
        lines.append(f"  {modality.kind}: " + (f"{np.mean(right):.1%} of {len(right)}" if right else "not scored"))
    return "\n".join(lines)
