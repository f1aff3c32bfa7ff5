"""Training, evaluating and comparing detectors: read the labels, hold some boards out, fit, and score."""

import hashlib
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from pydantic_core import to_jsonable_python

from woodlens.boards.detector.grid import WORKING_SCALE
from woodlens.boards.detector.model import SHIPPED_MODEL, Detector, detector_of, finder_of, load_detector
from woodlens.boards.training.examples import Example
from woodlens.boards.training.holdout import Holdout, hold_out
from woodlens.boards.training.metrics import DetectionScores
from woodlens.boards.training.options import DetectorOptions
from woodlens.boards.training.rehearsal import old_finds, painted_examples
from woodlens.boards.training.report import DetectionReport
from woodlens.boards.training.run import Trained, TrainingRun, check_installed
from woodlens.boards.training.validation import Validation, validate
from woodlens.core import (
    UNKNOWN,
    VOCABULARY,
    VOID,
    InputError,
    LabelledPicture,
    LabelSet,
    Sample,
    UsageError,
    count_kinds,
    map_with_progress,
)
from woodlens.io import Manifest, ModelFile, PathLike, load_model, refuse_overwriting, save_model
from woodlens.ml import Method, call_with, checked_settings

_MOST_PAINTED = 400
_DIGEST_LENGTH = 10
_CHECKPOINT_SUFFIX = ".checkpoint"


@dataclass(frozen=True)
class DetectorTraining:
    """What `train_detector` returns: the new model's `manifest`, and the `report` on the held-out boards."""

    manifest: Manifest
    report: DetectionReport


@dataclass(frozen=True)
class _DataSet:
    split: Holdout
    # The training pictures that could be read, and the digests of all of them.
    examples: Sequence[Example]
    digests: Sequence[str]
    failures: list[InputError]

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(region.kind for example in self.examples for region in example.regions)


def train(
    data: PathLike,
    out: PathLike,
    method: Method,
    options: DetectorOptions,
    *,
    start: PathLike | None,
    from_scratch: bool,
    keep_kinds: bool,
    credit: str,
) -> DetectorTraining:
    check_installed(method)
    options, out = replace(options, settings=checked_settings(options.settings, [method.fit])), Path(out)
    if start and from_scratch:
        raise UsageError("give --start or --from-scratch, not both")
    refuse_overwriting([out], [data, start, SHIPPED_MODEL])
    first = None if from_scratch else _starting_model(method, start)
    labels = options.read(data, first.manifest.classes if first else (), splits=[("train", "val", None)])
    refuse_overwriting([out], labels.files)
    data_set = _prepare(labels, options)

    credits = [first.manifest.training.get("credit", "") if first else "", credit]
    origin = {"credit": " ".join(dict.fromkeys(filter(None, credits)))}
    if first:
        origin["started_from"] = Path(start).name if start else "the shipped model"
        origin["start_digest"] = hashlib.sha256(Path(start or SHIPPED_MODEL).read_bytes()).hexdigest()
    # Made now, so that a place that cannot be written is found before the training.
    checkpoints = out.with_name(f"{out.name}.unfinished")
    checkpoints.mkdir(parents=True, exist_ok=True)
    try:
        model, validation = _fit(data_set, method, options, first, checkpoints, origin, keep_kinds=keep_kinds)
        save_model(out, model)
        for checkpoint in checkpoints.glob(f"*{_CHECKPOINT_SUFFIX}"):
            checkpoint.unlink()
    finally:
        with suppress(OSError):
            checkpoints.rmdir()

    before, after, held_out = validation.before, validation.after, data_set.split.held_out
    notes = [f"{kind} is not assessed: {reason}" for kind, reason in validation.not_assessed.items()]
    notes += _seen_note("The starting model", first.manifest if first else None, held_out)
    if before and after.record["map50"] < before.record["map50"]:
        notes.append("it scores lower than the model that it started from: check the labels, or train for longer")
    basis = f"Scored where it was not trained: {data_set.split.basis}."
    scores = [before, after] if before else [after]
    report = DetectionReport(str(data), basis, held_out, scores, notes, labels.failures, [*labels.files, out])
    return DetectorTraining(model.manifest, report)


def evaluate(data: PathLike, model: Detector | PathLike | None, options: DetectorOptions) -> DetectionReport:
    """Of data in parts, the `test` part is scored, or failing that `val`."""
    detector = load_detector(model)
    labels = options.read(data, detector.kinds, splits=[["test"], ["val"]])
    if not (counts := count_kinds(labels.pictures)):
        raise UsageError(f"{data}: no defect is labelled, so there is nothing to score")

    parts = {picture.split for picture in labels.pictures}
    notes = [f"Only the data's {part} part is scored." for part in ("test", "val") if parts == {part}]
    if untaught := [kind for kind in counts if kind not in detector.kinds]:
        notes.append(f"The model does not know {', '.join(untaught)}, so their AP is 0: see --rename.")
    notes += _seen_note("The model", detector.manifest, labels.pictures)
    for note in notes:
        options.log(note)

    scored = options.detect(labels.pictures, detector, labels.failures)
    min_score = detector.min_score if options.min_score is None else options.min_score
    scores = [DetectionScores(detector.manifest.method if detector.manifest else "detector", scored, min_score)]
    basis = "A trained model's detections."
    return DetectionReport(
        str(data), basis, labels.pictures, scores, labels.notes + notes, labels.failures, labels.files
    )


def compare(data: PathLike, methods: Sequence[Method], options: DetectorOptions) -> DetectionReport:
    """Each method trains for the same time on the same boards, and is scored on the `test` part if there is one."""
    for method in methods:
        check_installed(method)
    options = replace(options, settings=checked_settings(options.settings, [method.fit for method in methods]))
    labels = options.read(data)
    data_set = _prepare(labels, options)
    test = [picture for picture in labels.pictures if picture.split == "test"]
    scores = []
    for method in methods:
        with tempfile.TemporaryDirectory() as folder:
            first = _starting_model(method)
            model, validation = _fit(data_set, method, options, first, Path(folder), {}, keep_kinds=False)
        scored = options.detect(test, detector_of(model), labels.failures) if test else validation.after.pictures
        scores.append(DetectionScores(method.name, scored, validation.after.min_score))
    split = data_set.split
    basis = "Scored on the data's test part." if test else f"Scored where they were not trained: {split.basis}."
    notes = labels.notes + ["The default went on from the shipped model." for each in methods if each.name == "default"]
    return DetectionReport(str(data), basis, test or split.held_out, scores, notes, labels.failures, labels.files)


def _starting_model(method: Method, start: PathLike | None = None) -> ModelFile | None:
    path = start or (SHIPPED_MODEL if method.name == "default" else None)
    return load_model(path, task="detector") if path else None


def _prepare(labels: LabelSet, options: DetectorOptions) -> _DataSet:
    """Split the pictures outside the `test` part, and load those to train on."""
    pictures = [picture for picture in labels.pictures if picture.split != "test"]
    if not pictures:
        raise UsageError(f"{labels.source}: it has only a test part, which is not for training: give the train part")
    digests = {picture.name: _digest(picture) for picture in pictures}
    split = hold_out(pictures, [digests[picture.name] for picture in pictures], options.seed, labels.source)
    options.log(f"{len(split.taught)} pictures to train on and {len(split.held_out)} to score: {split.basis}")
    examples = options.load(split.taught, labels.failures)
    data_set = _DataSet(split, examples, [digests[picture.name] for picture in split.taught], labels.failures)
    if not data_set.counts:
        raise UsageError("no usable picture has a labelled defect: see the pictures named above")
    for kind, meaning in ((UNKNOWN, "all that a detector was not taught"), (VOID, "a place without wood")):
        if kind in data_set.counts:
            raise UsageError(f'"{kind}" is what woodlens calls {meaning}: --rename those labels')
    return data_set


def _fit(
    data_set: _DataSet,
    method: Method,
    options: DetectorOptions,
    start: ModelFile | None,
    checkpoints: Path,
    origin: dict[str, str],
    *,
    keep_kinds: bool,
) -> tuple[ModelFile, Validation]:
    """Train, validate, and write down both in the manifest. A run that has a checkpoint in `checkpoints` resumes."""
    counts, old = data_set.counts, start.manifest.classes if start and keep_kinds else []
    kinds = tuple(dict.fromkeys([*old, *filter(counts.__contains__, VOCABULARY), *sorted(counts)]))
    kept = [kind for kind in old if kind not in counts]
    teacher = detector_of(start) if start else None
    examples = _with_old_kinds(data_set.examples, teacher, kept, options) if teacher and kept else data_set.examples

    labels = [[(region.kind, region.box) for region in example.regions] for example in data_set.examples]
    chosen = (method.name, options.settings, options.camera, options.budget, options.seed, start and start.manifest)
    identity = hashlib.sha256(repr((chosen, kinds, data_set.digests, labels)).encode()).hexdigest()[:12]
    checkpoint = checkpoints / f"{identity}{_CHECKPOINT_SUFFIX}"
    if checkpoint.exists():
        options.log(f"resuming from {checkpoint}")
    with options.progress(f"Training {method.name}") as advance:
        run = TrainingRun(
            method.name, examples, kinds, start, kept, options.budget, options.seed, checkpoint, advance, options.log
        )
        trained: Trained = call_with(method.fit, options.settings, run)

    weights = trained.weights
    student = Detector(finder_of(weights), weights.kinds)
    validation = validate(student, teacher, kept, data_set.split, data_set.examples, options, data_set.failures)
    digests = {*data_set.digests, *_digests_of(start.manifest if start else None)}
    training = {
        "minutes": None if options.steps else options.minutes,
        "seed": options.seed,
        "settings": to_jsonable_python(options.settings),
        "pictures": len(data_set.examples),
        "labels": dict(counts.most_common()),
        "kept": kept,
        "digests": " ".join(sorted(digests)),
    }
    manifest = Manifest(
        task="detector",
        method=method.name,
        classes=list(weights.kinds),
        working_scale_mm=WORKING_SCALE,
        settings=weights.settings | validation.settings,
        training=trained.facts | training | origin,
        scores=validation.scores,
    )
    return ModelFile(manifest, weights.graphs, weights.arrays), validation


def _with_old_kinds(
    examples: Sequence[Example], teacher: Detector, kept: Sequence[str], options: DetectorOptions
) -> list[Example]:
    """The examples with what the teacher finds of the `kept` kinds, and painted copies that show more of them."""
    options.log(f"kept from the starting model, since no label mentions them: {', '.join(kept)}")
    finds = map_with_progress(partial(old_finds, teacher, kept), examples, options.progress, "Finding the old kinds")
    marked = [example._replace(remembered=own) for example, own in zip(examples, finds, strict=True)]
    return marked + painted_examples(
        teacher, kept, marked, min(int(100 * options.minutes), _MOST_PAINTED), options.seed
    )


def _digest(picture: LabelledPicture) -> str:
    return Sample(picture.path, "").digest[:_DIGEST_LENGTH]


def _digests_of(manifest: Manifest | None) -> set[str]:
    return set(manifest.training.get("digests", "").split()) if manifest else set()


def _seen_note(subject: str, manifest: Manifest | None, pictures: Sequence[LabelledPicture]) -> list[str]:
    digests = _digests_of(manifest)
    seen = sum(_digest(picture) in digests for picture in pictures) if digests else 0
    return [f"{subject} was trained on {seen} of these pictures, so the figures flatter it."] if seen else []
