"""The training photos as points, to tell how familiar a new photo is and which of them it resembles."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from woodlens.core import Array
from woodlens.species.features.cloud import Cloud
from woodlens.species.predictor import Evidence, Prediction

_MOST_DIMENSIONS = 2048
# With more dimensions than this, a usual data set has too few samples to estimate a covariance.
_MOST_CLOUD_DIMENSIONS = 256
# Familiarity needs two checks. Distance to the training photos rejects pictures that are not wood. The margin of
# the best class over the others rejects look-alike species, and is raised to this power.
_MARGIN_POWER = 3


@dataclass(frozen=True)
class Gallery:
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
