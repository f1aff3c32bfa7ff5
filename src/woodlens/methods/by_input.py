"""The default classifier, which depends on whether the data has photos, spectra or both."""

import inspect
from dataclasses import dataclass
from typing import Any

from woodlens.core.sample import Sample
from woodlens.methods.fusion import Fuse
from woodlens.methods.lesson import Lesson
from woodlens.methods.recipe import Recipe
from woodlens.methods.settings import Settings
from woodlens.species.fusion import Fusion
from woodlens.species.predictor import Predictor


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

    def __call__(self, lesson: Lesson, **settings: Any) -> Predictor | Fusion:
        inputs = set().union(*(sample.inputs for sample in lesson.samples))
        if len(inputs) > 1:
            fuse = Fuse("+".join(self.photos.features + self.spectra.features))
            return fuse(lesson, **{**self.photos.defaults, **self.spectra.defaults, **settings})
        return (self.photos if "photo" in inputs else self.spectra)(lesson, **settings)
