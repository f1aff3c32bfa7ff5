"""Fits a classifier method, and scores every sample with a model that never saw its group."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice

import numpy as np

from woodlens.core import Array, Sample, UsageError
from woodlens.ml import Method, Settings, call_with, fit_temperature, grouped_folds, softmax
from woodlens.species.features.base import picture_reader
from woodlens.species.fusion import FusedGallery, Fusion, WeightedSum
from woodlens.species.predictor import Extracted, Gallery, Predictor
from woodlens.species.training.data_set import ClassifierOptions, DataSet, TrainingSet
from woodlens.species.training.outcomes import Answers, Outcomes

# "Unknown" is said for this share of the held-out photos. The final model has seen more, and says it less often.
UNKNOWN_SHARE = 0.1
_TIMED_PHOTOS = 7
_BATCH = 64


@dataclass(frozen=True)
class CrossValidation:
    outcomes: Outcomes
    temperature: float

    @property
    def basis(self) -> str:
        return f"Cross-validated in {self.outcomes.extras['folds']} folds, each group wholly in one."


def fit_classifier(
    method: Method, training_set: TrainingSet, settings: Settings
) -> tuple[Predictor | Fusion, Gallery | FusedGallery]:
    predictor: Predictor | Fusion = call_with(method.fit, settings, training_set)
    names = [sample.name for sample in training_set.samples]
    if isinstance(predictor, Fusion):
        return predictor, FusedGallery(training_set.labels, tuple(names))
    points = map(predictor.point, training_set.store.extracted(predictor.features, training_set.samples))
    return predictor, Gallery.of(points, training_set.labels.tolist(), names)


def cross_validate(method: Method, data: DataSet, options: ClassifierOptions) -> CrossValidation:
    """The folds depend on the data and the seed alone, so every method gets the same ones."""
    if options.folds < 0 or options.folds == 1:
        raise UsageError(f"folds is {options.folds}: give 2 or more, or 0 to leave one group out")
    folds = data.groups
    if options.folds:
        folds = grouped_folds(data.labels, data.groups, folds=options.folds, seed=options.seed)
    scores = np.full((len(folds), len(data.classes)), -np.inf)
    familiarity, for_threshold = np.full((2, len(folds)), np.nan)
    fit_seconds = []
    with ExitStack() as bars:
        for fold in np.unique(folds):
            taught = np.unique(data.labels[folds != fold])
            # A sample is scored only if its class is in the training part.
            held_out = np.flatnonzero((folds == fold) & np.isin(data.labels, taught))
            if len(taught) < 2 or not len(held_out):
                continue
            started = time.perf_counter() - data.store.seconds
            predictor, gallery = fit_classifier(method, data.subset(folds != fold), options.settings)
            fit_seconds.append(time.perf_counter() - data.store.seconds - started)
            # These zeros stay for a sample whose kind of input no training sample had, so it counts as a guess.
            scores[np.ix_(held_out, taught)] = familiarity[held_out] = for_threshold[held_out] = 0
            answerable = [at for at in held_out if predictor.can_answer(data.samples[at].inputs)]
            extracted = data.store.extracted(predictor.features, [data.samples[at] for at in answerable])
            for at, answer in zip(answerable, _answers(predictor, gallery, extracted), strict=True):
                scores[at, taught], familiarity[at], for_threshold[at] = answer
            # The first fold extracts the features, under a bar of its own.
            if len(fit_seconds) == 1:
                advance = bars.enter_context(options.progress(f"Cross-validating {method.name}"))
            advance((fold + 1) / (folds.max() + 1))
    if not fit_seconds:
        raise UsageError(f"{data.source}: too few photos to hold any out: add a second group to each class")

    scored = np.flatnonzero(~np.isnan(familiarity))
    temperature = fit_temperature(scores[scored], data.labels[scored])
    if isinstance(predictor, Fusion) and isinstance(predictor.rule, WeightedSum):
        # It is calibrated already. Sharpening it would overstate what a photo or a spectrum says alone.
        temperature = max(temperature, 1.0)
    samples, probabilities = [data.samples[at] for at in scored], softmax(scores[scored] / temperature)
    answers = Answers(samples, data.labels[scored], data.groups[scored], probabilities, familiarity[scored])
    extras = {
        "folds": len(fit_seconds),
        # The median, since the first fold also loads libraries and backbones.
        "fit_seconds": float(np.median(fit_seconds)),
        "photo_ms": _photo_ms(predictor, data.samples),
    }
    threshold = least_familiarity(for_threshold[scored])
    outcomes = Outcomes(method.name, data.classes, answers, threshold, data.groups_given, extras)
    return CrossValidation(outcomes, temperature)


def least_familiarity(held_out: Array) -> float:
    """The value that a new photo of a taught class falls under with the chance UNKNOWN_SHARE."""
    # A new photo is under the lowest of n with a chance of 1 / (n + 1). Where that is too often, go lower.
    shortfall = max(1 - UNKNOWN_SHARE * (len(held_out) + 1), 0)
    quantile = np.quantile(held_out, UNKNOWN_SHARE, method="weibull")
    return float(quantile - shortfall * abs(quantile) / 2)


def _photo_ms(predictor: Predictor | Fusion, samples: Sequence[Sample]) -> float:
    """The median time from a sample's file to its scores, on one core and without the cache."""
    seconds = []
    samples = [sample for sample in samples if predictor.can_answer(sample.inputs)]
    for sample in samples[:: len(samples) // _TIMED_PHOTOS + 1]:
        started, picture = time.perf_counter(), picture_reader(sample.photo)
        predictor.predict([feature.extract_from(sample, picture) for feature in predictor.features])
        seconds.append(time.perf_counter() - started)
    return 1000 * float(np.median(seconds))


def _answers(
    predictor: Predictor | Fusion, gallery: Gallery | FusedGallery, extracted: Iterable[Extracted]
) -> Iterator[tuple[Array, float, float]]:
    """Each held-out sample's scores, its familiarity, and the familiarity that the threshold is taken from."""
    # The threshold ignores the typicality of photos. A few odd photos would lower it and let other species through.
    are_photos = all(feature.reads == "photo" for feature in predictor.features)
    predictions = map(predictor.predict, extracted)
    while batch := list(islice(predictions, _BATCH)):
        usual = [each._replace(typicality=1.0) for each in batch] if are_photos else batch
        for prediction, evidence in zip(batch, gallery.evidences(usual), strict=True):
            familiarity = gallery.familiarity([evidence])
            yield prediction.scores, familiarity * (prediction.typicality if are_photos else 1), familiarity
