"""The table of named methods, and the functions that train, evaluate and compare them."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import partial
from typing import Any

from woodlens.boards import Detector, training as boards
from woodlens.core import Axis, Log, Progress, ScaleLike, UsageError, default_log, no_progress
from woodlens.io import USUAL_COLUMNS, Columns, PathLike, Task, holds_labels, load_model
from woodlens.ml import FOLDS, Method, RunOptions, Settings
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
        Recipe(("percentiles",), "stepwise", "secant-mlp"),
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
    steps: int | None = None,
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
    """Train a defect detector on labelled pictures of boards, and save it. An interrupted run resumes.

    It needs the `train` extra.

    Args:
        data: A folder of pictures with labels. Its `test` part is not read.
        out: The model file to write.
        method: The name of a detector in `woodlens methods`.
        minutes: How long to train. Reading and scoring take extra time.
        steps: How many steps to train for, in place of `minutes`, so that the run is the same on any machine.
        start: A model file to go on from. The default method otherwise starts from the shipped detector.
        from_scratch: Do not start from a trained detector.
        keep_kinds: Keep finding the kinds of defect that the first model knew and that no label mentions.
        credit: Text to keep in the model file, such as the source and licence of the data.
        scale: Millimetres a pixel of the boards' pictures, as for `inspect`.
        width_mm: The boards' width, in place of `scale`.
        along: The picture axis that the boards run along, "x" or "y". It is found if left out.
        label_format: The format of the boards' labels, as for `read_labels`. It is found if left out.
        unlabelled_are_clear: Take a picture without a label file to be clear wood.
        rename: New names for classes of the labels, as for `read_labels`.
        settings: The method's settings, as `woodlens methods` lists them.
        seed: Chooses the split, and everything else that is random.
        tell: Is called with each note for the user.
        progress: Takes a description of a long step, and returns a context manager. That yields a function which is
            called with the share done, from 0 to 1.

    Returns:
        The result of the training. Its `report` has the scores on boards that were held out.

    >>> training = train_detector("my-boards", "mill.woodlens", scale=0.4, minutes=5)  # doctest: +SKIP
    """
    options = boards.DetectorOptions(
        scale=scale, width_mm=width_mm, along=along, minutes=minutes, steps=steps,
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
    folds: int = FOLDS,
    columns: Columns = USUAL_COLUMNS,
    cache: bool = True,
    settings: Settings | None = None,
    seed: int = 0,
    tell: Log = default_log,
    progress: Progress = no_progress,
) -> species.ClassifierTraining:
    """Train a species classifier on photos, spectra or both.

    The method is cross-validated by group, calibrated on those answers, and then fitted to all the data.

    Args:
        data: A folder with one subfolder a class, a table of files, or a list of `Sample`.
        out: The model file to write. None writes no file.
        method: The name of a classifier in `woodlens methods`, or parts of your choice, as in "lbp+glcm:pca:svm".
        scale: Millimetres a pixel of the photos. It is kept in the model, to check later photos against.
        folds: The number of folds in cross-validation. 0 leaves one group out at a time.
        columns: Which columns of a table hold the files, the labels and the groups, if their names are unusual.
        cache: Keep the features of photos on disk between runs.
        settings: The method's settings, as `woodlens methods` lists them.
        seed: Chooses the split, and everything else that is random.
        tell: Is called with each note for the user.
        progress: Takes a description of a long step, and returns a context manager. That yields a function which is
            called with the share done, from 0 to 1.

    Returns:
        The model, and the report of its cross-validation.

    >>> import numpy as np, woodlens
    >>> noise = np.random.default_rng(0).integers(0, 60, (6, 48, 48, 3), np.uint8)
    >>> samples = [woodlens.Sample(n + grey, name) for n in noise for name, grey in [("ash", 160), ("walnut", 40)]]
    >>> training = train_classifier(samples, method="first-order:linear", cache=False)
    >>> training.model.classes, training.model.scores["accuracy"]
    (('ash', 'walnut'), 1.0)
    """
    options = species.ClassifierOptions(
        folds=folds, columns=columns, cache=cache, settings=settings or {}, seed=seed, log=tell, progress=progress
    )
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
    """Train a model that finds pores in end grain, and save it. A fifth of the specimens is held out and scored.

    It needs the `train` extra.

    Args:
        data: A folder with `images/`, and `masks/` of the same names. None trains on drawn pictures alone.
        out: The model file to write.
        method: The name of a pore method in `woodlens methods`.
        minutes: How long to train.
        drawn: Also learn from this many pictures that woodlens draws.
        scale: Millimetres a pixel of the photos. It is only noted in the model file.
        settings, seed, tell, progress: As for `train_classifier`.

    Returns:
        The model's manifest, and a report of its scores on the specimens that were held out.

    >>> training = train_pores("my-specimens", "pores.woodlens", minutes=5)  # doctest: +SKIP
    """
    options = pores.PoreOptions(minutes=minutes, settings=settings or {}, seed=seed, log=tell, progress=progress)
    return pores.train(data, out, find_method(method, "pores"), options, drawn=drawn, scale=scale)


def evaluate(
    data: Data,
    model: Identifier | Detector | PathLike | None = None,
    *,
    min_score: float | None = None,
    scale: ScaleLike | None = None,
    width_mm: float | None = None,
    along: Axis | None = None,
    label_format: str | None = None,
    unlabelled_are_clear: bool = False,
    rename: Mapping[str, str] | None = None,
    columns: Columns = USUAL_COLUMNS,
    cache: bool = True,
    seed: int = 0,
    tell: Log = default_log,
    progress: Progress = no_progress,
) -> Report:
    """Score a trained classifier, detector or pore model on labelled data.

    The options for boards suit only a detector. Giving one for another model raises UsageError.

    Args:
        data: Labelled data, in the form that the model's training takes.
        model: A model or the path of its file. None scores the shipped detector.
        min_score: Score only a detector's finds from this score up.
        scale, width_mm, along, label_format, unlabelled_are_clear, rename: As for `train_detector`.
        columns, cache, seed, tell, progress: As for `train_classifier`.

    Returns:
        A report. `records()` gives its figures as dictionaries, and `write_page(path)` writes them as HTML.

    >>> import numpy as np, woodlens
    >>> noise = np.random.default_rng(0).integers(0, 60, (6, 48, 48, 3), np.uint8)
    >>> samples = [woodlens.Sample(n + grey, name) for n in noise for name, grey in [("ash", 160), ("walnut", 40)]]
    >>> model = train_classifier(samples[:8], method="first-order:linear", cache=False).model
    >>> evaluate(samples[8:], model, cache=False).records()[0]["accuracy"]
    1.0
    """
    options = partial(
        _task_options, min_score=min_score, seed=seed, scale=scale, width_mm=width_mm, along=along,
        label_format=label_format, unlabelled_are_clear=unlabelled_are_clear or None, rename=rename,
        columns=columns, cache=cache, log=tell, progress=progress,
    )  # fmt: skip
    if isinstance(model, Identifier):
        return species.evaluate(data, model, options(species.ClassifierOptions, "classifier"))
    if model is None or isinstance(model, Detector):
        return boards.evaluate(_folder(data), model, options(boards.DetectorOptions, "detector"))
    match task := load_model(model, with_graphs=False, with_arrays=False).manifest.task:
        case "classifier":
            return species.evaluate(data, model, options(species.ClassifierOptions, task))
        case "detector":
            return boards.evaluate(_folder(data), model, options(boards.DetectorOptions, task))
        case "pores":
            return pores.evaluate(_folder(data), model, options(pores.PoreOptions, task))
        case "locator":
            raise UsageError(f"{model}: this model only finds boards, and has no score: give a detector")


def compare(
    data: Data,
    methods: Sequence[str] | str,
    *,
    task: Task | None = None,
    folds: int | None = None,
    minutes: float | None = None,
    scale: ScaleLike | None = None,
    width_mm: float | None = None,
    along: Axis | None = None,
    label_format: str | None = None,
    unlabelled_are_clear: bool = False,
    rename: Mapping[str, str] | None = None,
    columns: Columns = USUAL_COLUMNS,
    cache: bool = True,
    settings: Settings | None = None,
    seed: int = 0,
    tell: Log = default_log,
    progress: Progress = no_progress,
) -> Report:
    """Train and score several methods on the same splits of the data.

    The options for boards suit only detectors. Giving an option that the task does not have raises UsageError.

    Args:
        data: Labelled data, in the form that the methods' training takes.
        methods: Names from `woodlens methods`, as a list or with commas between them.
        task: "classifier", "detector" or "pores". It is found from the names and the data if left out.
        folds: For classifiers, the number of folds. It is 5 if left out, and 0 leaves one group out at a time.
        minutes: For detectors and pore models, how long each method trains.
        scale, width_mm, along, label_format, unlabelled_are_clear, rename: As for `train_detector`.
        columns, cache, settings, seed, tell, progress: As for `train_classifier`.

    Returns:
        A report. `records()` gives one dictionary a method, and `write_page(path)` writes them as HTML.

    >>> import numpy as np, woodlens
    >>> noise = np.random.default_rng(0).integers(0, 60, (6, 48, 48, 3), np.uint8)
    >>> samples = [woodlens.Sample(n + grey, name) for n in noise for name, grey in [("ash", 160), ("walnut", 40)]]
    >>> report = compare(samples, ["first-order:linear", "first-order:knn"], cache=False)
    >>> [record["method"] for record in report.records() if record["accuracy"] > 0.7]
    ['first-order:linear', 'first-order:knn']
    """
    listed = methods.split(",") if isinstance(methods, str) else methods
    names = list(dict.fromkeys(filter(None, map(str.strip, listed))))
    if not names:
        raise UsageError("no method is named: `woodlens methods` lists them")
    task = task or _task_of(names, data)
    rows = [find_method(name, task) for name in names]
    options = partial(
        _task_options, folds=folds, minutes=minutes, settings=settings, seed=seed,
        scale=scale, width_mm=width_mm, along=along,
        label_format=label_format, unlabelled_are_clear=unlabelled_are_clear or None, rename=rename,
        columns=columns, cache=cache, log=tell, progress=progress,
    )  # fmt: skip
    match task:
        case "classifier":
            return species.compare(data, rows, options(species.ClassifierOptions, task))
        case "detector":
            return boards.compare(_folder(data), rows, options(boards.DetectorOptions, task))
        case "pores":
            return pores.compare(_folder(data), rows, options(pores.PoreOptions, task))


def _task_of(names: Sequence[str], data: Data) -> Task:
    """The task that has the most of the names. In a tie, labelled boards mean detectors."""
    counts = Counter(method.task for method in METHODS if method.name in names)
    counts["classifier"] += sum(":" in name for name in names)
    tasks: tuple[Task, ...] = ("classifier", "detector", "pores")
    likeliest = [task for task in tasks if counts[task] == max(counts.values())]
    is_boards = "detector" in likeliest[1:] and isinstance(data, str | os.PathLike) and holds_labels(data)
    return "detector" if is_boards else likeliest[0]


def _folder(data: Data) -> PathLike:
    if not isinstance(data, str | os.PathLike):
        raise UsageError("only a classifier takes a list of samples: give the path of a folder")
    return data


def _task_options[Options: RunOptions](kind: type[Options], task: Task, /, **given: Any) -> Options:
    """The task's options, from those that are not None. One that the task does not have raises UsageError."""
    offered = {field.name for field in fields(kind)}
    chosen = {name: value for name, value in given.items() if value is not None}
    # These two always have a value, and a task without tables or a cache has nothing to apply them to.
    if unused := sorted(chosen.keys() - offered - {"columns", "cache"}):
        raise UsageError(f"{unused[0].replace('_', '-')} is not an option for a {task} model: leave it out")
    return kind(**{name: value for name, value in chosen.items() if name in offered})
