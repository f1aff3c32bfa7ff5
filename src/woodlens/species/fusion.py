"""A classifier of several modalities, such as pores, texture and spectrum. It uses those that a specimen has."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from woodlens.core import Array
from woodlens.ml import softmax
from woodlens.species.features.base import Feature
from woodlens.species.features.pores import PoreStatistics, is_porous
from woodlens.species.predictor import Evidence, Extracted, Gallery, ModalityOutput, Prediction, Predictor

PORES = PoreStatistics.kind
# No single modality may rule out a class that all the others favour.
_LEAST_PROBABILITY = 1e-6
_LEAST_TYPICALITY = 1e-12

# One entry a modality. It is None where the sample lacks that modality.
ModalityOutputs = Sequence[ModalityOutput | None]


@dataclass(frozen=True)
class Modality:
    """The calibrated classifier for one kind of input, with its own training samples."""

    # The kind of its feature, which results show as its name.
    kind: str
    predictor: Predictor
    gallery: Gallery
    # Masks of the fused model's classes and training samples that had this modality.
    has_class: Array
    members: Array
    temperature: float = 1.0
    # Classes x classes: how a probability is shared with the classes that this modality mistakes for that one.
    confusion: Array | None = None
    # The median and the spread of the familiarity of held-out samples.
    usual_familiarity: float = 0.0
    familiarity_spread: float = 1.0

    def predict(self, extracted: Sequence[Array]) -> ModalityOutput:
        prediction = self.predictor.predict(extracted)
        raw = self.uncalibrated(prediction)
        familiarity = (raw.familiarity - self.usual_familiarity) / self.familiarity_spread
        # If familiarity varies widely, even zero is only a few deviations down, so typicality is counted again.
        familiarity += np.log(self.gallery.typicality(prediction) + _LEAST_TYPICALITY)
        return raw._replace(scores=self.log_probabilities(raw.scores), familiarity=familiarity)

    def uncalibrated(self, prediction: Prediction) -> ModalityOutput:
        """The raw scores and familiarity, laid out over all classes and samples of the fused model."""
        evidence = self.gallery.evidence(prediction)
        scores = np.full(len(self.has_class), -np.inf)
        scores[self.has_class] = evidence.scores
        distances = np.full(len(self.has_class), np.inf)
        distances[self.has_class] = self.gallery.class_distances(prediction)
        similarities = np.full(len(self.members), np.nan)
        similarities[self.members] = evidence.similarities
        return ModalityOutput(scores, self.gallery.familiarity([evidence]), distances, similarities)

    def log_probabilities(self, scores: Array) -> Array:
        """A class that this modality was not trained on has the score -inf, and gets an even share."""
        probabilities = softmax(scores / self.temperature)
        if self.confusion is not None:
            probabilities = probabilities @ self.confusion
        known = np.isfinite(scores)
        return np.log(np.where(known, probabilities * known.mean(), 1 / len(scores)) + _LEAST_PROBABILITY)


@dataclass(frozen=True)
class WeightedSum:
    """A weighted sum of log probabilities. Modalities are correlated, so each set of them has its own weights."""

    # Sets x modalities: which are present, and their weights.
    present: Array
    weights: Array

    def __call__(self, outputs: ModalityOutputs, porous: bool | None = None) -> Array:
        present = np.array([output is not None for output in outputs])
        fitted = self.weights[(self.present == present).all(axis=1)]
        weights = fitted[0] if len(fitted) else present / present.sum()
        return np.sum([weight * each.scores for weight, each in zip(weights, outputs, strict=True) if each], axis=0)


@dataclass(frozen=True)
class Vote:
    """Wang and Zhao's rule: the majority wins, or else the vote that lies nearest to the class that it names."""

    # What each modality's distances are multiplied by.
    distance_weights: Array
    # 2 x classes: those that had a training photo without pores, and those that had one with pores.
    routes: Array

    def __call__(self, outputs: ModalityOutputs, porous: bool | None = None) -> Array:
        voters = [(weight, each) for weight, each in zip(self.distance_weights, outputs, strict=True) if each]
        allowed = self.routes[int(porous)] if porous is not None and self.routes[int(porous)].any() else True
        votes = [int(np.where(allowed, each.scores, -np.inf).argmax()) for _, each in voters]
        scores = np.bincount(votes, minlength=self.routes.shape[1]).astype(float)
        if 2 * scores.max() <= len(votes):
            distances = [weight * each.distances[vote] for vote, (weight, each) in zip(votes, voters, strict=True)]
            scores[votes[int(np.argmin(distances))]] = scores.max() + 0.5
        # The mean probability counts far less than a vote, so it only ranks classes that tie.
        return scores + 0.1 * np.mean([np.exp(each.scores) for _, each in voters], axis=0)


@dataclass(frozen=True)
class Fusion:
    """Takes the place of `Predictor` in a fused model."""

    modalities: tuple[Modality, ...]
    rule: WeightedSum | Vote
    classes: tuple[str, ...]
    # For the vote: the pore statistics that show whether a photo is porous.
    router: Feature | None = None
    explanation: str = ""

    @property
    def features(self) -> tuple[Feature, ...]:
        own = tuple(feature for modality in self.modalities for feature in modality.predictor.features)
        return own if self.router is None else (*own, self.router)

    def can_answer(self, inputs: Iterable[str]) -> bool:
        return any(modality.predictor.can_answer(inputs) for modality in self.modalities)

    def predict(self, extracted: Extracted) -> Prediction:
        porous = None if self.router is None or extracted[-1] is None else is_porous(extracted[-1])
        remaining, outputs = iter(extracted), []
        for modality in self.modalities:
            own = [values for values in islice(remaining, len(modality.predictor.features)) if values is not None]
            outputs.append(modality.predict(own) if own else None)
        # Pore statistics mean nothing for a photo without pores, so they are used only if there is nothing else.
        if porous is False:
            others = [None if each.kind == PORES else own for each, own in zip(self.modalities, outputs, strict=True)]
            outputs = others if any(others) else outputs
        return Prediction(self.rule(outputs, porous), np.empty(0), tuple(outputs), porous)

    def joint_scores(self, samples: Sequence[Evidence]) -> Array:
        """The scores of one specimen, whose photos and spectra may come in separate samples."""
        routed = [sample.porous for sample in samples if sample.porous is not None]
        return self.rule(mean_outputs(samples), bool(np.mean(routed) >= 0.5) if routed else None)


@dataclass(frozen=True)
class FusedGallery:
    """Takes the place of `Gallery` in a fused model. The points are in each modality's own gallery."""

    labels: Array
    names: tuple[str, ...]

    def evidence(self, prediction: Prediction) -> Evidence:
        each = np.ma.masked_invalid([output.similarities for output in prediction.outputs if output])
        return Evidence(prediction.scores, each.mean(axis=0).filled(-1), prediction.outputs, prediction.porous)

    def evidences(self, predictions: Sequence[Prediction]) -> list[Evidence]:
        return [self.evidence(prediction) for prediction in predictions]

    def familiarity(self, samples: Sequence[Evidence]) -> float:
        """From 0 to 1, and 0.5 for a usual sample. Stouffer's sum has the same spread for any number of modalities."""
        each = [output.familiarity for output in mean_outputs(samples) if output]
        return float(0.5 + np.arctan(sum(each) / np.sqrt(len(each))) / np.pi)


def mean_outputs(samples: Sequence[Evidence]) -> ModalityOutputs:
    """Each modality's mean output over the samples that have that modality."""
    means: list[ModalityOutput | None] = []
    for outputs in zip(*(each.outputs for each in samples), strict=True):
        fields = [np.mean(field, axis=0) for field in zip(*filter(None, outputs), strict=True)]
        means.append(ModalityOutput._make(fields) if fields else None)
    return means
