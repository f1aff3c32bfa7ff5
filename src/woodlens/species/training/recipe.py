"""The fit functions of classifiers: recipes of features, a reduction and a learner, and the cross-layer CNN."""

import hashlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from woodlens import pores
from woodlens.core import COUNTS, Array, Sample, UsageError, needs_extra
from woodlens.ml import Examples, Fitted, Graph, Method, Settings, Stage, call_with, fit_stages, settings_of
from woodlens.species.features import FEATURES
from woodlens.species.features.base import Feature
from woodlens.species.features.bigd import CENTRES, WINDOWS, Bigd
from woodlens.species.features.embedding import VIEWS, Embedding
from woodlens.species.features.pores import PoreStatistics
from woodlens.species.features.spectrum import SpectrumFeature
from woodlens.species.features.texture import Pixels
from woodlens.species.predictor import Predictor, feature_rows
from woodlens.species.spectrum_preprocessing import parse_range
from woodlens.species.training.data_set import TrainingSet
from woodlens.species.training.learners import LEARNERS
from woodlens.species.training.reductions import REDUCTIONS

# Only these stages cope with more than _MOST_COLUMNS columns. Before any other, PCA narrows the rows.
_WIDE_STAGES = ("pca", "kernel-pca", "linear")
_MOST_COLUMNS, _NARROWED_COLUMNS = 1024, 128

DEFAULT_BACKBONE = "facebook/dinov2-small"
FAST_BACKBONE = "timm/mobilenetv3_large_100.ra_in1k"
# Further views help most when photos are few, and the head's memory grows with the square of the rows.
_MOST_ROWS = 8000


@dataclass(frozen=True)
class Recipe:
    """A fit function made of named features, a reduction and a learner. Its settings are those of its parts."""

    features: tuple[str, ...]
    reduction: str | None
    learner: str
    # Settings whose defaults differ from those of the parts.
    defaults: Settings = field(default_factory=dict)

    def offered_settings(self) -> dict[str, inspect.Parameter]:
        parts = [*map(_feature_maker, self.features), *self._stages()]
        offered = {name: parameter for part in parts for name, parameter in settings_of(part).items()}
        return {name: each.replace(default=self.defaults.get(name, each.default)) for name, each in offered.items()}

    def can_use(self, sample: Sample, settings: Settings) -> bool:
        return {"spectrum" if name == "spectrum" else "photo" for name in self.features} <= sample.inputs

    def __call__(self, training_set: TrainingSet, **given: Any) -> Predictor:
        features, examples, stages = self.prepare(training_set, given)
        fitted = fit_stages(examples, stages)
        return Predictor(features, fitted.steps, training_set.classes, fitted.explanation)

    def prepare(self, training_set: TrainingSet, given: Settings) -> tuple[tuple[Feature, ...], Examples, list[Stage]]:
        """The fitted features, their rows, and the stages that are yet to be fitted to those."""
        settings = {**self.defaults, **given}
        views = [_views(name, training_set, settings) for name in self.features]
        features, examples = fit_features(training_set, views)
        stages: list[Stage] = [partial(call_with, stage, settings) for stage in self._stages()]
        if len(examples.columns) > _MOST_COLUMNS and (self.reduction or self.learner) not in _WIDE_STAGES:
            stages.insert(0, partial(REDUCTIONS["pca"], components=_NARROWED_COLUMNS))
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
    """Whether all of the methods can learn from a sample. A method without `can_use` needs a photo."""
    tests = [getattr(method.fit, "can_use", lambda sample, _: sample.photo is not None) for method in methods]
    return lambda sample: all(can_use(sample, settings) for can_use in tests)


def fit_features(training_set: TrainingSet, views: Sequence[Sequence[Feature]]) -> tuple[tuple[Feature, ...], Examples]:
    """Fit each feature to the training set, and lay out its rows. Each further view of a feature adds more rows."""
    samples, every = training_set.samples, [view for feature in views for view in feature]
    by_view = dict(zip(every, zip(*training_set.store.extracted(every, samples), strict=True), strict=True))
    features = tuple(first.fit(by_view[first], training_set.seed) for first, *_ in views)
    blocks = [
        feature_rows(features, extracted)
        for view in range(max(map(len, views)))
        for extracted in zip(*(by_view[feature[view % len(feature)]] for feature in views), strict=True)
    ]
    rows = np.vstack(blocks)
    if all((row == rows[0]).all() for row in rows):
        raise UsageError(
            "the method's features are the same for every photo: choose another method, or check the photos"
        )
    columns: list[str] = []
    for feature, (first, *_) in zip(features, views, strict=True):
        columns += feature.column_names(feature.encode(by_view[first][0]).shape[-1])
    owners = np.repeat(np.arange(len(blocks)) % len(samples), [len(block) for block in blocks])
    labels, groups = training_set.labels[owners], training_set.groups[owners]
    return features, Examples(rows, labels, groups, training_set.classes, tuple(columns), training_set.seed)


def embedding_views(
    training_set: TrainingSet,
    *,
    backbone: str = DEFAULT_BACKBONE,
    size: Annotated[int, Field(ge=32, le=1024)] = 224,
    views: Annotated[int, Field(ge=1, le=len(VIEWS))] = 2,
) -> list[Feature]:
    """The backbone's graph is cached, so only its first use needs torch."""

    def export() -> Array:
        with needs_extra("train"):
            from woodlens.species.training.backbone import export_backbone

        return np.frombuffer(export_backbone(backbone, size, training_set.log), np.uint8)

    graph = training_set.store.remembered(f"backbones/{_identity(backbone)}-{size}", export).tobytes()
    affordable = max(_MOST_ROWS // len(training_set.samples), 1)
    return [Embedding(graph=graph, size=size, view=view) for view in range(min(views, affordable))]


def bigd_views(
    training_set: TrainingSet, *, windows: PositiveInt = WINDOWS, centres: PositiveInt = CENTRES
) -> list[Feature]:
    return [Bigd(windows=windows, centre_count=centres)]


def pore_views(training_set: TrainingSet, *, pore_model: str | None = None) -> list[Feature]:
    model = pores.load_pore_model(pore_model)
    return [PoreStatistics(graph=model.graph, settings_json=model.settings.model_dump_json())]


def spectrum_views(
    training_set: TrainingSet,
    *,
    range: str = "all",
    snv: bool | None = None,
    derivative: Annotated[int, Field(ge=0, le=2)] = 1,
    window: NonNegativeInt = 0,
) -> list[Feature]:
    """Left unset, SNV is used only for raw counts, whose level depends on the lamp and the exposure."""
    if training_set.grid is None:
        raise UsageError("the method needs spectra: give a table with a spectrum column")
    grid = training_set.grid if range == "all" else training_set.grid.within(parse_range(range))
    spectra = [spectrum for sample in training_set.samples for spectrum in sample.spectra]
    snv = grid.y_unit == COUNTS if snv is None else snv
    return [SpectrumFeature.of(grid, spectra, snv=snv, derivative=derivative, window=window)]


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

    features, examples = fit_features(training_set, [[Pixels()]])
    return Predictor(features, fit_stages(examples, [network]).steps, training_set.classes)


# These features need more than their settings: a backbone, a pore model or the training spectra. A maker returns
# the views of its feature. Samples are identified by the first view, and the others only add training rows.
_MAKERS: dict[str, Callable[..., list[Feature]]] = {
    "embedding": embedding_views,
    "bigd": bigd_views,
    "pores": pore_views,
    "spectrum": spectrum_views,
}


def _feature_maker(name: str) -> Callable[..., Any]:
    maker = _MAKERS.get(name) or FEATURES.get(name.replace("-", "_"))
    if maker is None:
        raise UsageError(f'there is no feature named "{name}": choose from {", ".join(FEATURES).replace("_", "-")}')
    return maker


def _views(name: str, training_set: TrainingSet, settings: Settings) -> list[Feature]:
    maker = _feature_maker(name)
    return [call_with(maker, settings)] if isinstance(maker, type) else call_with(maker, settings, training_set)


def _stage(table: Mapping[str, Stage], name: str, role: str) -> Stage:
    if name not in table:
        raise UsageError(f'there is no {role} named "{name}": choose from {", ".join(table)}')
    return table[name]


def _identity(backbone: str) -> str:
    """A folder's weights may be replaced under the same name, so its files' sizes and times count too."""
    folder = Path(backbone)
    files = sorted(folder.resolve().iterdir()) if folder.is_dir() else []
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr((backbone, stamps)).encode()).hexdigest()[:16]
