"""`evaluate` and `compare` for detectors."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from woodlens.boards.detect import Detector, load_detector
from woodlens.core.errors import UsageError
from woodlens.core.labels import count_kinds
from woodlens.evaluation.detection_outcomes import DetectionOutcomes
from woodlens.evaluation.detection_report import DetectionReport
from woodlens.io.files import PathLike
from woodlens.methods.catalogue.detectors import trainable
from woodlens.methods.detector import prepare, starting_model
from woodlens.methods.detector_fit import seen_note
from woodlens.methods.detector_job import DetectorJob
from woodlens.methods.settings import checked_settings

JOB = DetectorJob


def evaluate(data: PathLike, model: Detector | PathLike | None, job: DetectorJob) -> DetectionReport:
    """Of data in parts, the `test` part is scored, or failing that `val`."""
    detector = load_detector(model)
    labels = job.read(data, detector.kinds, splits=[["test"], ["val"]])
    if not (counts := count_kinds(labels.pictures)):
        raise UsageError(f"{data}: no defect is labelled, so there is nothing to score")

    parts = {picture.split for picture in labels.pictures}
    notes = [f"Only the data's {part} part is scored." for part in ("test", "val") if parts == {part}]
    if strangers := [kind for kind in counts if kind not in detector.kinds]:
        notes.append(f"The model does not know {', '.join(strangers)}, so their AP is 0: see --rename.")
    notes += seen_note("The model", detector.manifest, labels.pictures)
    for note in notes:
        job.tell(note)

    scored = job.detect(labels.pictures, detector, labels.failures)
    min_score = detector.min_score if job.min_score is None else job.min_score
    outcomes = [DetectionOutcomes(detector.manifest.method, scored, min_score)]
    basis = "A trained model's detections."
    return DetectionReport(
        str(data), basis, labels.pictures, outcomes, labels.notes + notes, labels.failures, labels.files
    )


def compare(data: PathLike, methods: Sequence[str], job: DetectorJob) -> DetectionReport:
    """Each method trains for the same time on the same boards, and is scored on the `test` part if there is one."""
    rows = [trainable(name) for name in methods]
    job = replace(job, settings=checked_settings(job.settings, [row.fit for row in rows]))
    labels = job.read(data)
    trial = prepare(labels, job)
    test = [picture for picture in labels.pictures if picture.split == "test"]
    outcomes = []
    for row in rows:
        with tempfile.TemporaryDirectory() as folder:
            fit = trial.fit(row, starting_model(row.name), keep_kinds=False, checkpoints=Path(folder))
        scored = job.detect(test, Detector(fit.model), labels.failures) if test else fit.after.pictures
        outcomes.append(DetectionOutcomes(row.name, scored, fit.after.min_score))
    basis = "Scored on the data's test part." if test else f"Scored where they were not trained: {trial.split.basis}."
    notes = labels.notes + ["The default went on from the shipped model."] * ("default" in methods)
    return DetectionReport(
        str(data), basis, test or trial.split.held_out, outcomes, notes, labels.failures, labels.files
    )
