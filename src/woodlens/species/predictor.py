"""A fitted classifier before calibration: its features, and frozen steps from their rows to a score a class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from woodlens.core.arrays import Array
from woodlens.features.base import Feature
from woodlens.species.steps import Step, run_steps


class Prediction(NamedTuple):
    # One a class.
    scores: Array
    # Where the photo lies in the space in which it is compared with the training photos.
    point: Array


@dataclass(frozen=True)
class Predictor:
    features: tuple[Feature, ...]
    steps: tuple[Step, ...]
    classes: tuple[str, ...]
    # Its rules, importances or loadings, as text.
    explanation: str = ""
    # Photos are compared after this many steps. The first one standardises.
    compared_after: int = 1

    def predict(self, extracted: Sequence[Array]) -> Prediction:
        """From what each feature extracted from one photo. Its windows' scores are averaged."""
        rows = self._compared_rows(extracted)
        return Prediction(run_steps(self.steps[self.compared_after :], rows).mean(axis=0), rows.mean(axis=0))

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
