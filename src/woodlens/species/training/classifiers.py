"""The fit functions that are not plain recipes: the default, and the two published classifiers of cut-out defects."""

import inspect
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from woodlens.core import Sample, needs_extra
from woodlens.ml import Examples, Fitted, Graph, Settings, Stage, fit_stages, secant_mlp, stepwise
from woodlens.species.features.base import Feature
from woodlens.species.features.texture import Percentiles, Pixels
from woodlens.species.fusion import Fusion
from woodlens.species.predictor import Predictor
from woodlens.species.training.data_set import TrainingSet
from woodlens.species.training.fusion import Fuse
from woodlens.species.training.recipe import Recipe, fit_features


@dataclass(frozen=True)
class ByInput:
    """Chooses a recipe by what the data has: photos or spectra. If it has both, their features are fused."""

    photos: Recipe
    spectra: Recipe

    def offered_settings(self) -> dict[str, inspect.Parameter]:
        return self.photos.offered_settings() | self.spectra.offered_settings()

    def can_use(self, sample: Sample, settings: Settings) -> bool:
        return True

    def __call__(self, training_set: TrainingSet, **settings: Any) -> Predictor | Fusion:
        inputs = set().union(*(sample.inputs for sample in training_set.samples))
        if len(inputs) > 1:
            fuse = Fuse("+".join(self.photos.features + self.spectra.features))
            return fuse(training_set, **{**self.photos.defaults, **self.spectra.defaults, **settings})
        return (self.photos if "photo" in inputs else self.spectra)(training_set, **settings)


def percentile_mlp(
    training_set: TrainingSet,
    *,
    hidden: str = "14-14",
    patience: NonNegativeInt = 100,
    iterations: PositiveInt = 2000,
    restarts: PositiveInt = 5,
) -> Predictor:
    """Khoury Junior et al.'s method. The settings are those of `secant_mlp`."""
    network = partial(secant_mlp, hidden=hidden, patience=patience, iterations=iterations, restarts=restarts)
    return _fit(training_set, Percentiles(), stepwise, network)


def cross_layer_cnn(
    training_set: TrainingSet,
    *,
    link: bool = True,
    dropout: bool = True,
    epochs: PositiveInt = 60,
    rate: PositiveFloat = 0.3,
) -> Predictor:
    """Cui, Zhang and Han's network. Without `link`, it classifies from its last pooling layer alone."""
    with needs_extra("train"):
        from woodlens.species.training.cross_layer import train_cross_layer

    def network(examples: Examples) -> Fitted:
        graph = train_cross_layer(examples, link=link, dropout=dropout, epochs=epochs, rate=rate)
        return Fitted((Graph(graph),))

    return _fit(training_set, Pixels(), network)


def _fit(training_set: TrainingSet, feature: Feature, *stages: Stage) -> Predictor:
    features, examples = fit_features(training_set, [[feature]])
    fitted = fit_stages(examples, stages)
    return Predictor(features, fitted.steps, training_set.classes, fitted.explanation)
