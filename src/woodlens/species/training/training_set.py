"""What a classifier method is given to fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from woodlens.core import Array, Sample
from woodlens.species.features.spectrum_grid import Grid
from woodlens.species.features.store import FeatureStore


@dataclass(frozen=True)
class TrainingSet:
    """The training part of a split, or all the data. A method sees nothing else."""

    samples: list[Sample]
    # Those that have a sample here. The predictor's scores must be in this order.
    classes: tuple[str, ...]
    # Indexes into `classes`.
    labels: Array
    groups: Array
    store: FeatureStore
    seed: int
    log: Callable[[str], None]
    # The axis that all of the data's spectra cover, if it has any.
    grid: Grid | None = None

    def subset(self, chosen: Array) -> TrainingSet:
        """The samples that a mask or indexes choose, with only their classes."""
        taught, labels = np.unique(self.labels[chosen], return_inverse=True)
        samples = [self.samples[at] for at in np.arange(len(self.samples))[chosen]]
        classes = tuple(self.classes[label] for label in taught)
        return replace(self, samples=samples, classes=classes, labels=labels, groups=self.groups[chosen])
