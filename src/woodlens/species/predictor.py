"""A fitted classifier before calibration: its features, and frozen steps from their rows to a score a class."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from woodlens.core import Array
from woodlens.ml import Step, run_steps
from woodlens.species.features.base import Feature

if TYPE_CHECKING:
    from woodlens.species.gallery import Evidence

# What each feature extracted from one sample: an array, or None where the sample lacks that feature's input.
Extracted = Sequence[Any]


class Opinion(NamedTuple):
    """What one witness of a fused model says."""

    # Log probabilities, one a class.
    scores: Array
    # In deviations from its usual familiarity.
    familiarity: float
    # To each class's nearest training sample.
    distances: Array
    # One a training sample; NaN for those that lack this kind of evidence.
    similarities: Array


class Prediction(NamedTuple):
    # One a class.
    scores: Array
    # Where the photo lies in the space in which it is compared with the training photos.
    point: Array
    # A fused model's: one a witness, and for the vote whether the photo shows pores.
    opinions: tuple[Opinion | None, ...] = ()
    porous: bool | None = None
    # As `Feature.typicality` gives it.
    typicality: float = 1.0


@dataclass(frozen=True)
class Predictor:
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
        """Scores are averaged, not added: photos of one tree are far from independent witnesses."""
        return np.mean([sample.scores for sample in samples], axis=0, dtype=float)

    def predict(self, extracted: Extracted) -> Prediction:
        """From what each feature extracted from one photo. Its windows' scores are averaged."""
        rows = self._compared_rows(extracted)
        scores = run_steps(self.steps[self.compared_after :], rows).mean(axis=0)
        return Prediction(scores, rows.mean(axis=0), typicality=self.typicality(extracted))

    def typicality(self, extracted: Extracted) -> float:
        return min(feature.typicality(values) for feature, values in zip(self.features, extracted, strict=True))

    def point(self, extracted: Sequence[Array]) -> Array:
        return self._compared_rows(extracted).mean(axis=0)

    def _compared_rows(self, extracted: Sequence[Array]) -> Array:
        return run_steps(self.steps[: self.compared_after], feature_rows(self.features, extracted))


def feature_rows(features: Sequence[Feature], extracted: Sequence[Array]) -> Array:
    """The features side by side: a row a window if all have the same windows, or else one row of means."""
    blocks = [np.atleast_2d(feature.encode(values)) for feature, values in zip(features, extracted, strict=True)]
    if len({len(block) for block in blocks}) > 1:
        blocks = [block.mean(axis=0, keepdims=True) for block in blocks]
    return blocks[0].astype(np.float32, copy=False) if len(blocks) == 1 else np.hstack(blocks, dtype=np.float32)
