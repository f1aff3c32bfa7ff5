"""A classifier put together from features, a reduction and a learner."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from woodlens.core import Sample, UsageError
from woodlens.ml import Examples, Method, Settings, Stage, call_with, fit_stages, settings_of
from woodlens.species.features.base import Feature, feature_class, feature_kinds
from woodlens.species.predictor import Predictor, feature_rows
from woodlens.species.training.backbones import embedding_views
from woodlens.species.training.lab_features import bigd_views, pore_views, spectrum_views
from woodlens.species.training.training_set import TrainingSet

# Where each is in `woodlens.learners`. They are imported when used, since scikit-learn is slow to load.
REDUCTIONS = {
    "pca": "reductions.pca",
    "kernel-pca": "kernel_pca.kernel_pca",
    "oblique-pca": "reductions.oblique_pca",
    "fisher": "reductions.fisher",
    "factors": "reductions.factors",
    "stepwise": "ml.stepwise_selection.stepwise",
}
LEARNERS = {
    "linear": "ridge.ridge",
    "tree": "trees.decision_tree",
    "fuzzy": "fuzzy_rules.fuzzy_rules",
    "knn": "standard.nearest_neighbours",
    "svm": "standard.svm",
    "mlp": "standard.perceptron",
    "secant-mlp": "ml.secant_network.secant_mlp",
    "pnn": "standard.probabilistic_network",
    "boosted": "trees.boosted_trees",
    "forest": "trees.forest",
}
# Only the linear learner and PCA cope with more columns. For the rest, PCA comes first.
_MOST_COLUMNS, _NARROWED_COLUMNS = 1024, 128
# The features that are made from more than their settings.
_MAKERS: dict[str, Callable[..., list[Feature]]] = {
    "embedding": embedding_views,
    "bigd": bigd_views,
    "pores": pore_views,
    "spectrum": spectrum_views,
}


@dataclass(frozen=True)
class Recipe:
    """A method's fit function. Its settings are those of its parts."""

    features: tuple[str, ...]
    reduction: str | None
    learner: str
    # Where they differ from the parts' own.
    defaults: Settings = field(default_factory=dict)

    @property
    def __signature__(self) -> inspect.Signature:
        parts = [*map(_feature_maker, self.features), *self._stages()]
        offered = {name: parameter for part in parts for name, parameter in settings_of(part).items()}
        return inspect.Signature(
            [
                parameter.replace(default=self.defaults.get(name, parameter.default))
                for name, parameter in offered.items()
            ]
        )

    def can_use(self, sample: Sample, settings: Settings) -> bool:
        return {"spectrum" if name == "spectrum" else "photo" for name in self.features} <= sample.inputs

    def __call__(self, training_set: TrainingSet, **given: Any) -> Predictor:
        features, examples, stages = self.prepare(training_set, given)
        fitted = fit_stages(examples, stages)
        return Predictor(features, fitted.steps, training_set.classes, fitted.explanation)

    def prepare(self, training_set: TrainingSet, given: Settings) -> tuple[tuple[Feature, ...], Examples, list[Stage]]:
        """The fitted features, their rows, and the stages that are yet to be fitted to those."""
        settings = {**self.defaults, **given}
        features, examples = fit_features(
            training_set, [_views(name, training_set, settings) for name in self.features]
        )
        stages: list[Stage] = [partial(call_with, stage, settings) for stage in self._stages()]
        if len(examples.columns) > _MOST_COLUMNS and (self.reduction or self.learner) not in (
            "pca",
            "kernel-pca",
            "linear",
        ):
            stages.insert(0, partial(_stage(REDUCTIONS, "pca", "reduction"), components=_NARROWED_COLUMNS))
        return features, examples, stages

    def _stages(self) -> list[Stage]:
        reductions = [_stage(REDUCTIONS, self.reduction, "reduction")] if self.reduction else []
        return [*reductions, _stage(LEARNERS, self.learner, "learner")]


def composed_method(name: str) -> Method:
    """A method that a user puts together, such as `first-order+glcm:fisher:svm` or `lbp:forest`."""
    features, *reductions, learner = (part.strip() for part in name.split(":"))
    if len(reductions) > 1:
        raise UsageError(f'"{name}" has too many parts: write FEATURE+FEATURE:REDUCTION:LEARNER, or FEATURE:LEARNER')
    reduction = next((each for each in reductions if each != "none"), None)
    recipe = Recipe(tuple(part.strip() for part in features.split("+")), reduction, learner)
    return Method(name, "classifier", "Features, a reduction and a learner of the user's choice", recipe)


def usable_by(methods: Sequence[Method], settings: Settings) -> Callable[[Sample], bool]:
    """Whether all of the methods can learn from a sample. One that doesn't say needs a photo."""
    tests = [getattr(method.fit, "can_use", lambda sample, _: sample.photo is not None) for method in methods]
    return lambda sample: all(can_use(sample, settings) for can_use in tests)


def feature_names() -> list[str]:
    return [kind.replace("_", "-") for kind in feature_kinds()]


def fit_features(training_set: TrainingSet, views: Sequence[Sequence[Feature]]) -> tuple[tuple[Feature, ...], Examples]:
    """Fit each feature to the lesson, and lay out its rows. A feature's views after the first add further rows."""
    every = [view for feature in views for view in feature]
    by_feature = dict(
        zip(every, zip(*training_set.store.extracted(every, training_set.samples), strict=True), strict=True)
    )
    features = tuple(feature[0].fit(by_feature[feature[0]], training_set.seed) for feature in views)
    blocks = [
        feature_rows(features, extracted)
        for view in range(max(map(len, views)))
        for extracted in zip(*(by_feature[feature[view % len(feature)]] for feature in views), strict=True)
    ]
    owners = np.repeat(np.arange(len(blocks)) % len(training_set.samples), [len(block) for block in blocks])
    widths = (feature.encode(by_feature[each[0]][0]).shape[-1] for feature, each in zip(features, views, strict=True))
    columns = tuple(
        name for feature, width in zip(features, widths, strict=True) for name in feature.column_names(width)
    )
    rows = np.vstack(blocks)
    if all((row == rows[0]).all() for row in rows):
        raise UsageError(
            "the method's features are the same for every photo: choose another method, or check the photos"
        )
    return features, Examples(
        rows, training_set.labels[owners], training_set.groups[owners], training_set.classes, columns, training_set.seed
    )


def _feature_maker(name: str) -> Callable[..., Any]:
    maker = _MAKERS.get(name) or feature_class(name.replace("-", "_"))
    if maker is None:
        raise UsageError(f'there is no feature named "{name}": choose from {", ".join(feature_names())}')
    return maker


def _views(name: str, training_set: TrainingSet, settings: Settings) -> list[Feature]:
    maker = _feature_maker(name)
    return [call_with(maker, settings)] if isinstance(maker, type) else call_with(maker, settings, training_set)


def _stage(places: Mapping[str, str], name: str, role: str) -> Stage:
    if name not in places:
        raise UsageError(f'there is no {role} named "{name}": choose from {", ".join(places)}')
    module, function = places[name].rsplit(".", 1)
    return getattr(
        import_module(
            f"woodlens.{module}" if module.startswith("ml") else f"woodlens.species.training.learners.{module}"
        ),
        function,
    )
