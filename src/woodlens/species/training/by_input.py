"""The default classifier, which depends on whether the data has photos, spectra or both."""

import inspect
from dataclasses import dataclass
from typing import Any

from woodlens.core import Sample
from woodlens.ml import Settings
from woodlens.species.fusion import Fusion
from woodlens.species.predictor import Predictor
from woodlens.species.training.fusion import Fuse
from woodlens.species.training.recipe import Recipe
from woodlens.species.training.training_set import TrainingSet


@dataclass(frozen=True)
class ByInput:
    photos: Recipe
    spectra: Recipe

    @property
    def __signature__(self) -> inspect.Signature:
        offered = {**self.photos.__signature__.parameters, **self.spectra.__signature__.parameters}
        return inspect.Signature(list(offered.values()))

    def can_use(self, sample: Sample, settings: Settings) -> bool:
        return True

    def __call__(self, training_set: TrainingSet, **settings: Any) -> Predictor | Fusion:
        inputs = set().union(*(sample.inputs for sample in training_set.samples))
        if len(inputs) > 1:
            fuse = Fuse("+".join(self.photos.features + self.spectra.features))
            return fuse(training_set, **{**self.photos.defaults, **self.spectra.defaults, **settings})
        return (self.photos if "photo" in inputs else self.spectra)(training_set, **settings)
