"""The table of named methods, and the functions that train, evaluate and compare them."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from woodlens.boards import Detector, training as boards
from woodlens.core import Axis, Log, Progress, ScaleLike, UsageError, default_log, no_progress
from woodlens.io import Columns, PathLike, Task, holds_labels, load_model
from woodlens.ml import Method, RunOptions, Settings
from woodlens.pores import training as pores
from woodlens.reports import Report
from woodlens.species import Identifier, training as species
from woodlens.species.training import FAST_BACKBONE, PAPER_SPECTRUM, ByInput, Data, Fuse, Recipe

_THESIS_FEATURES = ("first-order", "glcm")
_LAB_FEATURES = "pores+bigd+spectrum"
_SPECTRA = Recipe(("spectrum",), None, "linear")

METHODS = (
    Method(
        "default",
        "classifier",
        "A linear head on every layer of DINOv2 for photos, or on the derivative for spectra; fused for both",
        ByInput(Recipe(("embedding",), None, "linear"), _SPECTRA),
    ),
    Method(
        "bark-tree",
        "classifier",
        "Bressane: 70 first-order and co-occurrence features, and a decision tree",
        Recipe(_THESIS_FEATURES, None, "tree"),
    ),
    Method(
        "bark-fuzzy",
        "classifier",
        "Bressane: 20 factors of those 70 features, and a fuzzy rule base",
        Recipe(_THESIS_FEATURES, "factors", "fuzzy"),
    ),
    Method("lbp", "classifier", "Local binary patterns at three radii, and an SVM", Recipe(("lbp",), None, "svm")),
    Method(
        "percentile-mlp",
        "classifier",
        "Khoury Junior et al.: colour percentiles, stepwise selection and a small network",
        species.percentile_mlp,
    ),
    Method(
        "cross-layer-cnn",
        "classifier",
        "Cui, Zhang and Han: a small CNN that classifies from both pooling layers",
        species.cross_layer_cnn,
    ),
    Method(
        "spectrum-svm", "classifier", "Wang and Zhao: 350 to 1000 nm, SNV, derivative, PCA and an SVM", PAPER_SPECTRUM
    ),
    Method(
        "vote-fusion",
        "classifier",
        "Wang and Zhao: SVMs on pores, BIGD and spectrum; a majority, or else the nearest",
        Fuse(_LAB_FEATURES, by_vote=True),
    ),
    Method(
        "fusion",
        "classifier",
        "Pores, BIGD and spectrum joined by calibrated probabilities, as the default does",
        Fuse(_LAB_FEATURES),
    ),
    Method(
        "fast",
        "classifier",
        "The default for photos on MobileNetV3: several times quicker, and less accurate",
        ByInput(Recipe(("embedding",), None, "linear", {"backbone": FAST_BACKBONE, "penalty": 0.1}), _SPECTRA),
    ),
    Method(
        "default",
        "detector",
        "A shortened ResNet-18 that marks each defect's centre, box, kind and outline",
        boards.fit_default,
    ),
    Method(
        "faster-rcnn",
        "detector",
        "Fan, Liu et al.: Faster R-CNN on an exchangeable backbone, with rotations",
        boards.fit_faster_rcnn,
    ),
    Method(
        "percentile-mlp",
        "detector",
        "Khoury Junior et al.: classified blocks, joined into defects",
        boards.fit_percentile_blocks,
    ),
    Method(
        "default", "pores", "A small U-Net that keeps touching pores apart, from the shipped weights", pores.pore_net
    ),
    Method("segnet", "pores", "Wang and Zhao's SegNet on VGG-16, with their clean-up; it wants a GPU", pores.segnet),
    Method("segnet-narrow", "pores", "The same at an eighth of the width, for a CPU", pores.narrow_segnet),
)


def find_method(name: str, task: Task) -> Method:
    """A row of the table. A classifier may also be put together from parts, as in `lbp+glcm:pca:svm`."""
    if task == "classifier" and ":" in name:
        return species.composed_method(name)
    offered = {method.name: method for method in METHODS if method.task == task}
    if name not in offered:
        raise UsageError(f'there is no {task} method named "{name}": choose from {", ".join(offered)}')
    return offered[name]


def train_detector(
    data: PathLike,
    out: PathLike,
    *,
    method: str = "default",
    scale: ScaleLike | None = None,
    width_mm: float | None = None,
    along: Axis | None = None,
    minutes: float = 10,
    start: PathLike | None = None,
    from_scratch: bool = False,
    keep_kinds: bool = True,
    credit: str = "",
    label_format: str | None = None,
    unlabelled_are_clear: bool = False,
    rename: Mapping[str, str] | None = None,
    settings: Settings | None = None,
    seed: int = 0,
    tell: Log = default_log,
    progress: Progress = no_progress,
) -> boards.DetectorTraining:
    """Train a detector on the labelled pictures in `data`, and write it to `out`. An interrupted run resumes.

    The default method goes on from the shipped model, or from the model file `start`. With `keep_kinds` it still finds
    the kinds that no label mentions. A `test` part of the data is not read. `scale`, `width_mm` and `along` are as for
    `inspect`, and the label options are as for `read_labels`. `tell` is called with each note.
    """
    options = boards.DetectorOptions(
        scale=scale, width_mm=width_mm, along=along, minutes=minutes,
        label_format=label_format, unlabelled_are_clear=unlabelled_are_clear, rename=rename or {},
        settings=settings or {}, seed=seed, log=tell, progress=progress,
    )  # fmt: skip
    row = find_method(method, "detector")
    return boards.train(
        data, out, row, options, start=start, from_scratch=from_scratch, keep_kinds=keep_kinds, credit=credit
    )


def train_classifier(
    data: Data,
    out: PathLike | None = None,
    *,
    method: str = "default",
    scale: ScaleLike | None = None,
    folds: int | None = None,
    columns: Columns | None = None,
    cache: bool = True,
    settings: Settings | None = None,
    seed: int = 0,
    tell: Log = default_log,
    progress: Progress = no_progress,
) -> species.ClassifierTraining:
    """Cross-validate a method by group, calibrate it on those answers, fit it to all the data, and save it to `out`."""
    given = {
        "folds": folds,
        "columns": columns,
        "cache": cache,
        "settings": settings,
        "seed": seed,
        "log": tell,
        "progress": progress,
    }
    options = _options(species.ClassifierOptions, "classifier", given)
    return species.train(data, out, find_method(method, "classifier"), options, scale=scale)


def train_pores(
    data: PathLike | None,
    out: PathLike,
    *,
    method: str = "default",
    minutes: float = 5,
    drawn: int = 0,
    scale: ScaleLike | None = None,
    settings: Settings | None = None,
    seed: int = 0,
    tell: Log = default_log,
    progress: Progress = no_progress,
) -> pores.PoreTraining:
    """Train a pore model on a folder of `images/` and `masks/`, on `drawn` pictures or on both, and save it to `out`.

    A fifth of the specimens is held out and scored. `scale` is only noted in the model file.
    """
    options = pores.PoreOptions(minutes=minutes, settings=settings or {}, seed=seed, log=tell, progress=progress)
    return pores.train(data, out, find_method(method, "pores"), options, drawn=drawn, scale=scale)


def evaluate(data: Any, model: Identifier | Detector | PathLike | None = None, **options: Any) -> Report:
    """Score a trained model, or the shipped detector, on labelled data."""
    if isinstance(model, Identifier):
        return species.evaluate(data, model, _options(species.ClassifierOptions, "classifier", options))
    if model is None or isinstance(model, Detector):
        return boards.evaluate(data, model, _options(boards.DetectorOptions, "detector", options))
    match task := load_model(model, with_graphs=False, with_arrays=False).manifest.task:
        case "classifier":
            return species.evaluate(data, model, _options(species.ClassifierOptions, task, options))
        case "detector":
            return boards.evaluate(data, model, _options(boards.DetectorOptions, task, options))
        case "pores":
            return pores.evaluate(data, model, _options(pores.PoreOptions, task, options))


def compare(data: Any, methods: Sequence[str] | str, *, task: Task | None = None, **options: Any) -> Report:
    """Train and score methods on the same splits. Their task is found from their names and the data, unless given."""
    listed = methods.split(",") if isinstance(methods, str) else methods
    names = list(dict.fromkeys(filter(None, map(str.strip, listed))))
    if not names:
        raise UsageError("no method is named: `woodlens methods` lists them")
    task = task or _task_of(names, data)
    rows = [find_method(name, task) for name in names]
    match task:
        case "classifier":
            return species.compare(data, rows, _options(species.ClassifierOptions, task, options))
        case "detector":
            return boards.compare(data, rows, _options(boards.DetectorOptions, task, options))
        case "pores":
            return pores.compare(data, rows, _options(pores.PoreOptions, task, options))


def _task_of(names: Sequence[str], data: Data) -> Task:
    """The task that has the most of the names. In a tie, labelled boards mean detectors."""
    counts = Counter(method.task for method in METHODS if method.name in names)
    counts["classifier"] += sum(":" in name for name in names)
    tasks: tuple[Task, ...] = ("classifier", "detector", "pores")
    likeliest = [task for task in tasks if counts[task] == max(counts.values())]
    is_boards = "detector" in likeliest[1:] and isinstance(data, str | os.PathLike) and holds_labels(data)
    return "detector" if is_boards else likeliest[0]


def _options[Options: RunOptions](kind: type[Options], task: Task, given: Mapping[str, Any]) -> Options:
    """The task's options from those that were given. One that the task does not have is an error."""
    offered = {field.name for field in fields(kind)}
    chosen = {"log" if name == "tell" else name: value for name, value in given.items() if value is not None}
    if unused := sorted(chosen.keys() - offered - {"columns", "cache"}):
        raise UsageError(f"{unused[0].replace('_', '-')} is not an option for a {task} model: leave it out")
    return kind(**{name: value for name, value in chosen.items() if name in offered})
