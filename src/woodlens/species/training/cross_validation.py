"""Fitting a classifier method, and answering every photo with a model that never saw its group."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice

import numpy as np

from woodlens.core import Array, UsageError
from woodlens.ml import Method, call_with, fit_temperature, grouped_folds, softmax
from woodlens.species.features.store import FeatureStore, picture_reader
from woodlens.species.fusion import FusedGallery, Fusion
from woodlens.species.fusion_rules import WeightedSum
from woodlens.species.gallery import Gallery
from woodlens.species.predictor import Extracted, Predictor
from woodlens.species.training.data_set import Survey
from woodlens.species.training.options import ClassifierOptions
from woodlens.species.training.outcomes import Answers, Outcomes
from woodlens.species.training.training_set import TrainingSet

# "Unknown" is said for this share of the held-out photos. The final model has seen more, and says it less often.
UNKNOWN_SHARE = 0.1
_TIMED_PHOTOS = 7
_BATCH = 64


@dataclass(frozen=True)
class Validation:
    outcomes: Outcomes
    temperature: float

    @property
    def basis(self) -> str:
        return f"Cross-validated in {self.outcomes.extras['folds']} folds, each group wholly in one."


@dataclass(frozen=True)
class CrossValidation:
    """One method on one data set."""

    method: Method
    data: Survey
    store: FeatureStore
    job: ClassifierOptions

    def fit(self, chosen: Array) -> tuple[Predictor | Fusion, Gallery | FusedGallery]:
        """Fit to the samples with these indexes."""
        data, job = self.data, self.job
        everything = TrainingSet(
            data.samples, data.classes, data.labels, data.groups, self.store, job.seed, job.log, data.grid
        )
        training_set = everything.subset(chosen)
        predictor: Predictor | Fusion = call_with(self.method.fit, job.settings, training_set)
        names = [sample.name for sample in training_set.samples]
        if isinstance(predictor, Fusion):
            return predictor, FusedGallery(training_set.labels, tuple(names))
        points = map(predictor.point, self.store.extracted(predictor.features, training_set.samples))
        return predictor, Gallery.of(points, training_set.labels.tolist(), names)

    def cross_validate(self) -> Validation:
        """The folds depend on the data and the seed alone, so every method gets the same ones."""
        data = self.data
        if self.job.folds < 0 or self.job.folds == 1:
            raise UsageError(f"folds is {self.job.folds}: give 2 or more, or 0 to leave one group out")
        folds = data.groups
        if self.job.folds:
            folds = grouped_folds(data.labels, data.groups, folds=self.job.folds, seed=self.job.seed)
        scores = np.full((len(folds), len(data.classes)), -np.inf)
        familiarity, for_threshold = np.full((2, len(folds)), np.nan)
        fit_seconds = []
        with ExitStack() as bars:
            for fold in np.unique(folds):
                taught = np.unique(data.labels[folds != fold])
                # A photo can't be got right by a model that has no other of its class.
                held_out = np.flatnonzero((folds == fold) & np.isin(data.labels, taught))
                if len(taught) < 2 or not len(held_out):
                    continue
                started = time.perf_counter() - self.store.seconds
                predictor, gallery = self.fit(np.flatnonzero(folds != fold))
                fit_seconds.append(time.perf_counter() - self.store.seconds - started)
                # No other sample in the folds had its kind of input: it is a guess, and counts as one.
                scores[np.ix_(held_out, taught)] = familiarity[held_out] = for_threshold[held_out] = 0
                answerable = [at for at in held_out if predictor.can_answer(data.samples[at].inputs)]
                extracted = self.store.extracted(predictor.features, [data.samples[at] for at in answerable])
                for at, answer in zip(answerable, _answers(predictor, gallery, extracted), strict=True):
                    scores[at, taught], familiarity[at], for_threshold[at] = answer
                # The first fold extracts the features, under a bar of its own.
                if len(fit_seconds) == 1:
                    advance = bars.enter_context(self.job.progress(f"Cross-validating {self.method.name}"))
                advance((fold + 1) / (folds.max() + 1))
        if not fit_seconds:
            raise UsageError(f"{data.source}: too few photos to hold any out: add a second group to each class")

        scored = np.flatnonzero(~np.isnan(familiarity))
        temperature = fit_temperature(scores[scored], data.labels[scored])
        if isinstance(predictor, Fusion) and isinstance(predictor.rule, WeightedSum):
            # It is calibrated already. Sharpening it would overstate what a photo or a spectrum says alone.
            temperature = max(temperature, 1.0)
        answers = Answers(
            [data.samples[at] for at in scored],
            data.labels[scored],
            data.groups[scored],
            softmax(scores[scored] / temperature),
            familiarity[scored],
        )
        extras = {
            "folds": len(fit_seconds),
            # The median, since the first fold also loads libraries and backbones.
            "fit_seconds": float(np.median(fit_seconds)),
            "photo_ms": self._photo_ms(predictor),
        }
        threshold = least_familiarity(for_threshold[scored])
        outcomes = Outcomes(self.method.name, data.classes, answers, threshold, data.groups_given, extras)
        return Validation(outcomes, temperature)

    def _photo_ms(self, predictor: Predictor | Fusion) -> float:
        """From the file to the scores, on one core and without the cache."""
        seconds = []
        samples = [sample for sample in self.data.samples if predictor.can_answer(sample.inputs)]
        for sample in samples[:: len(samples) // _TIMED_PHOTOS + 1]:
            started, picture = time.perf_counter(), picture_reader(sample.photo)
            predictor.predict([feature.extract_from(sample, picture) for feature in predictor.features])
            seconds.append(time.perf_counter() - started)
        return 1000 * float(np.median(seconds))


def _answers(
    predictor: Predictor | Fusion, gallery: Gallery | FusedGallery, extracted: Iterable[Extracted]
) -> Iterator[tuple[Array, float, float]]:
    """Each held-out sample's scores, its familiarity, and the familiarity that the threshold is taken from."""
    # A few odd photos, marked down for being so, would lower the threshold and let other species through.
    are_photos = all(feature.reads == "photo" for feature in predictor.features)
    predictions = map(predictor.predict, extracted)
    while batch := list(islice(predictions, _BATCH)):
        usual = [each._replace(typicality=1.0) for each in batch] if are_photos else batch
        for prediction, evidence in zip(batch, gallery.evidences(usual), strict=True):
            familiarity = gallery.familiarity([evidence])
            yield prediction.scores, familiarity * (prediction.typicality if are_photos else 1), familiarity


def least_familiarity(held_out: Array) -> float:
    """The value that a new photo of a taught class falls under with the chance UNKNOWN_SHARE."""
    # A new photo is under the lowest of n with a chance of 1 / (n + 1). Where that is too often, go lower.
    shortfall = max(1 - UNKNOWN_SHARE * (len(held_out) + 1), 0)
    quantile = np.quantile(held_out, UNKNOWN_SHARE, method="weibull")
    return float(quantile - shortfall * abs(quantile) / 2)
