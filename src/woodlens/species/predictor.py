"""A fitted classifier before calibration: its predictor, and the gallery of samples that it was trained on."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from woodlens.core import Array
from woodlens.ml import Step, run_steps
from woodlens.species.features.base import Cloud, Feature

# What each feature extracted from one sample: an array, or None where the sample lacks that feature's input.
Extracted = Sequence[Any]

_MOST_DIMENSIONS = 2048
# With more dimensions than this, a usual data set has too few samples to estimate a covariance.
_MOST_CLOUD_DIMENSIONS = 256
# Familiarity needs two checks. Distance to the training photos rejects pictures that are not wood. The margin of
# the best class over the others rejects look-alike species, and is raised to this power.
_MARGIN_POWER = 3


class ModalityOutput(NamedTuple):
    """The output of one modality of a fused model, for one sample."""

    # Log probabilities, one a class.
    scores: Array
    # In deviations from the modality's usual familiarity.
    familiarity: float
    # The distance to each class's nearest training sample.
    distances: Array
    # One a training sample. It is NaN for those that lack this modality.
    similarities: Array


class Prediction(NamedTuple):
    """The output of a classifier for one sample."""

    # One a class.
    scores: Array
    # Where the sample lies in the space in which it is compared with the training samples.
    point: Array
    # Only for a fused model: each modality's output, and for the vote whether the photo shows pores.
    outputs: tuple[ModalityOutput | None, ...] = ()
    porous: bool | None = None
    # As `Feature.typicality` gives it.
    typicality: float = 1.0


class Evidence(NamedTuple):
    """A `Prediction` after a gallery has compared it with the training samples."""

    scores: Array
    # One a training sample.
    similarities: Array
    outputs: tuple[ModalityOutput | None, ...] = ()
    porous: bool | None = None


@dataclass(frozen=True)
class Predictor:
    """Features, and frozen steps from their rows to a score for each class."""

    features: tuple[Feature, ...]
    steps: tuple[Step, ...]
    classes: tuple[str, ...]
    # Its rules, importances or loadings, as text.
    explanation: str = ""
    # Photos are compared after this many steps. The first one standardises.
    compared_after: int = 1

    def can_answer(self, inputs: Iterable[str]) -> bool:
        return {feature.reads for feature in self.features} <= set(inputs)

    def joint_scores(self, samples: Sequence[Evidence]) -> Array:
        """Scores are averaged, not added: photos of one tree are strongly correlated."""
        return np.mean([sample.scores for sample in samples], axis=0, dtype=float)

    def predict(self, extracted: Extracted) -> Prediction:
        """Predict from what each feature extracted from one sample. The scores of its windows are averaged."""
        rows = self._compared_rows(extracted)
        scores = run_steps(self.steps[self.compared_after :], rows).mean(axis=0)
        return Prediction(scores, rows.mean(axis=0), typicality=self.typicality(extracted))

    def typicality(self, extracted: Extracted) -> float:
        return min(feature.typicality(values) for feature, values in zip(self.features, extracted, strict=True))

    def point(self, extracted: Sequence[Array]) -> Array:
        return self._compared_rows(extracted).mean(axis=0)

    def _compared_rows(self, extracted: Sequence[Array]) -> Array:
        return run_steps(self.steps[: self.compared_after], feature_rows(self.features, extracted))


@dataclass(frozen=True)
class Gallery:
    """The training photos as points, to say how familiar a new photo is and which of them it resembles."""

    points: Array
    # Indexes into the predictor's classes.
    labels: Array
    names: tuple[str, ...]

    @classmethod
    def of(cls, points: Iterable[Array], labels: Sequence[int], names: Sequence[str]) -> Gallery:
        return cls(np.array([_folded(point).astype(np.float16) for point in points]), np.array(labels), tuple(names))

    def evidence(self, prediction: Prediction) -> Evidence:
        return self.evidences([prediction])[0]

    def evidences(self, predictions: Sequence[Prediction]) -> list[Evidence]:
        """Compare many predictions in one pass over the points. That pass is most of the cost."""
        points, squared_lengths = self._working_points
        new = np.array([_folded(prediction.point) for prediction in predictions])
        # The cosine for points equally far out, and less for one that is more extreme than the other.
        similarities = 2 * (new @ points.T) / (squared_lengths + (new**2).sum(axis=1, keepdims=True) + 1e-9)
        rows = zip(predictions, similarities, strict=True)
        return [Evidence(prediction.scores, own * self.typicality(prediction)) for prediction, own in rows]

    def typicality(self, prediction: Prediction) -> float:
        """Near 0 outside the training data. In few dimensions, a picture of anything has some photo near it."""
        return prediction.typicality * (self._cloud.typicality(prediction.point) if self._cloud else 1)

    def class_distances(self, prediction: Prediction) -> Array:
        """The Euclidean distance to each class's nearest training sample."""
        nearest = np.full(self.labels.max() + 1, np.inf)
        np.minimum.at(nearest, self.labels, np.linalg.norm(self._working_points[0] - _folded(prediction.point), axis=1))
        return nearest

    def familiarity(self, photos: Sequence[Evidence]) -> float:
        """The similarity to the best class's closest training photo, times that class's margin. It is at most 1."""
        scores = np.mean([photo.scores for photo in photos], axis=0)
        nearness = np.mean([photo.similarities[self.labels == scores.argmax()].max() for photo in photos])
        lead = scores - scores.mean()
        # The margin is 1 when all the other classes have the same score, which is always so with two classes.
        margin = lead.max() / (np.linalg.norm(lead) * np.sqrt(1 - 1 / len(lead)) + 1e-9)
        return float(nearness * margin**_MARGIN_POWER)

    @cached_property
    def _working_points(self) -> tuple[Array, Array]:
        points = self.points.astype(np.float32)
        return points, (points**2).sum(axis=1)

    @cached_property
    def _cloud(self) -> Cloud | None:
        return Cloud.of(self._working_points[0]) if self.points.shape[1] <= _MOST_CLOUD_DIMENSIONS else None


def feature_rows(features: Sequence[Feature], extracted: Sequence[Array]) -> Array:
    """The features side by side: a row a window if all have the same windows, or else one row of means."""
    blocks = [np.atleast_2d(feature.encode(values)) for feature, values in zip(features, extracted, strict=True)]
    if len({len(block) for block in blocks}) > 1:
        blocks = [block.mean(axis=0, keepdims=True) for block in blocks]
    return blocks[0].astype(np.float32, copy=False) if len(blocks) == 1 else np.hstack(blocks, dtype=np.float32)


def _folded(point: Array) -> Array:
    """A count sketch: sums with random signs keep lengths and angles, in a sixteenth of the space."""
    if len(point) <= _MOST_DIMENSIONS:
        return point.astype(np.float32)
    padded = np.zeros(len(point) + -len(point) % _MOST_DIMENSIONS, np.float32)
    padded[: len(point)] = point * _signs(len(point))
    return padded.reshape(-1, _MOST_DIMENSIONS).sum(axis=0)


@lru_cache(maxsize=4)
def _signs(count: int) -> Array:
    # From a hash, since saved models depend on them and NumPy's generators may change.
    bits = np.unpackbits(np.frombuffer(hashlib.shake_128(b"woodlens").digest(count // 8 + 1), np.uint8), count=count)
    return bits.astype(np.float32) * 2 - 1
