"""Training a detector: read the labels, hold some boards out, fit, then score and choose the threshold on those."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from woodlens.boards.detect import SHIPPED_MODEL
from woodlens.core.errors import UsageError
from woodlens.core.labels import LabelSet
from woodlens.evaluation.detection_report import DetectionReport
from woodlens.evaluation.detection_splits import hold_out
from woodlens.io.files import PathLike, refuse_overwriting
from woodlens.io.model_file import Manifest, ModelFile, load_model, save_model
from woodlens.methods.catalogue.detectors import trainable
from woodlens.methods.detector_fit import CHECKPOINT_SUFFIX, Trial, amended, picture_digest, seen_note
from woodlens.methods.detector_job import DetectorJob
from woodlens.methods.settings import checked_settings


@dataclass(frozen=True)
class DetectorTraining:
    manifest: Manifest
    # Of the held-out boards, before and after.
    report: DetectionReport


def train_detector(
    data: PathLike,
    out: PathLike,
    *,
    method: str = "default",
    start: PathLike | None = None,
    from_scratch: bool = False,
    keep_kinds: bool = True,
    credit: str = "",
    **options: Any,
) -> DetectorTraining:
    """Train on the labelled pictures in `data`, and write the model to `out`. An interrupted run resumes.

    The default method goes on from the shipped model, or from `start`, and with `keep_kinds` still finds the kinds
    that no label mentions. A `test` part of the data is not read. The options are the fields of `DetectorJob`.
    """
    row, job, out = trainable(method), DetectorJob(**options), Path(out)
    job = replace(job, settings=checked_settings(job.settings, [row.fit]))
    if start and from_scratch:
        raise UsageError("give --start or --from-scratch, not both")
    refuse_overwriting([out], [data, start, SHIPPED_MODEL])
    first = None if from_scratch else starting_model(method, start)
    labels = job.read(data, first.manifest.classes if first else (), splits=[("train", "val", None)])
    refuse_overwriting([out], labels.files)
    trial = prepare(labels, job)

    # Made now, so that a place that cannot be written is found before the training.
    checkpoints = out.with_name(f"{out.name}.unfinished")
    checkpoints.mkdir(parents=True, exist_ok=True)
    try:
        fit = trial.fit(row, first, keep_kinds=keep_kinds, checkpoints=checkpoints)
        credits = [first.manifest.training.get("credit", "") if first else "", credit]
        training = {"credit": " ".join(dict.fromkeys(filter(None, credits)))}
        training |= {"started_from": Path(start).name if start else "the shipped model"} if first else {}
        model = amended(fit.model, training=training)
        save_model(out, model)
        for checkpoint in checkpoints.glob(f"*{CHECKPOINT_SUFFIX}"):
            checkpoint.unlink()
    finally:
        with suppress(OSError):
            checkpoints.rmdir()

    notes = [f"{kind} is not assessed: {reason}" for kind, reason in fit.doubts.items()]
    notes += seen_note("The starting model", first.manifest, trial.split.held_out) if first else []
    if fit.before and fit.after.record["map50"] < fit.before.record["map50"]:
        notes.append("it scores lower than the model that it started from: check the labels, or train for longer")
    outcomes = [fit.before, fit.after] if fit.before else [fit.after]
    basis = f"Scored where it was not trained: {trial.split.basis}."
    report = DetectionReport(
        str(data), basis, trial.split.held_out, outcomes, notes, labels.failures, [*labels.files, out]
    )
    return DetectorTraining(model.manifest, report)


def starting_model(method: str, start: PathLike | None = None) -> ModelFile | None:
    path = start or (SHIPPED_MODEL if method == "default" else None)
    return load_model(path, task="detector") if path else None


def prepare(labels: LabelSet, job: DetectorJob) -> Trial:
    """Part the pictures outside the `test` part, and load those to train on."""
    pictures = [picture for picture in labels.pictures if picture.split != "test"]
    if not pictures:
        raise UsageError(f"{labels.source}: it has only a test part, which is not for training: give the train part")
    split = hold_out(pictures, list(map(picture_digest, pictures)), job.seed, labels.source)
    job.tell(f"{len(split.taught)} pictures to train on and {len(split.held_out)} to score: {split.basis}")
    return Trial(split, job.load(split.taught, labels.failures), job, labels.failures)
