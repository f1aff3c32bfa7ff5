"""A fitted classifier before calibration: its features, and frozen steps from their rows to a score a class."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from woodlens.core import Array
from woodlens.ml import Step, run_steps
from woodlens.species.features.base import Feature

# What each feature extracted from one sample: an array, or None where the sample lacks that feature's input.
Extracted = Sequence[Any]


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


def feature_rows(features: Sequence[Feature], extracted: Sequence[Array]) -> Array:
    """The features side by side: a row a window if all have the same windows, or else one row of means."""
    blocks = [np.atleast_2d(feature.encode(values)) for feature, values in zip(features, extracted, strict=True)]
    if len({len(block) for block in blocks}) > 1:
        blocks = [block.mean(axis=0, keepdims=True) for block in blocks]
    return blocks[0].astype(np.float32, copy=False) if len(blocks) == 1 else np.hstack(blocks, dtype=np.float32)
