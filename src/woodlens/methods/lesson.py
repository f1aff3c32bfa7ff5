"""What a classifier method is given to fit."""

from collections.abc import Callable
from dataclasses import dataclass

from woodlens.core.arrays import Array
from woodlens.core.sample import Sample
from woodlens.features.store import FeatureStore


@dataclass(frozen=True)
class Lesson:
    """The training part of a split, or all the data. A method sees nothing else."""

    samples: list[Sample]
    # Those that have a sample here. The predictor's scores must be in this order.
    classes: tuple[str, ...]
    # Indexes into `classes`.
    labels: Array
    groups: Array
    store: FeatureStore
    seed: int
    tell: Callable[[str], None]
