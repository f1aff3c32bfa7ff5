"""Teaching a classifier."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from woodlens.evaluation.classifier_report import ClassifierReport
from woodlens.io.files import PathLike, refuse_overwriting
from woodlens.methods.cross_validation import Trial
from woodlens.methods.job import Job
from woodlens.methods.recipe import classifier_method
from woodlens.methods.settings import checked_settings
from woodlens.methods.survey import Data, survey
from woodlens.species.identifier import Identifier
from woodlens.species.quality import LEAST_SHARPNESS


@dataclass(frozen=True)
class Training:
    model: Identifier
    # Of the cross-validation.
    report: ClassifierReport


def train_classifier(data: Data, out: PathLike | None = None, *, method: str = "default", **options: Any) -> Training:
    """Cross-validate a method by group, calibrate it on those answers, fit it to all the data, and save it to `out`.

    `data` is a folder with one subfolder a class, a table, or a list of `Sample`. The options are the fields of `Job`.
    """
    row, job = classifier_method(method), Job(**options)
    job = replace(job, settings=checked_settings(job.settings, [row.fit]))
    store = job.open_store()
    found = survey(data, job.columns, store, job.tell, to_split=True)
    inputs = [data, *(sample.photo for sample in found.samples)]
    refuse_overwriting([out], (path for path in inputs if isinstance(path, str | os.PathLike)))

    trial = Trial(row, found, store, job)
    validation = trial.cross_validate()
    predictor, gallery = trial.fit(np.arange(len(found.samples)))
    model = Identifier(
        method=row.name,
        predictor=predictor,
        gallery=gallery,
        temperature=validation.temperature,
        least_familiarity=validation.outcomes.least_familiarity,
        # Some wood is smooth. A photo is not blurred while it is nearly as sharp as those that were taught.
        least_sharpness=min(LEAST_SHARPNESS, 0.6 * float(np.median(found.sharpness))),
        digests=tuple(sample.digest for sample in found.samples),
        training={"photos": len(found.samples), "seed": job.seed, "settings": dict(job.settings), "notes": found.notes},
        scores=validation.outcomes.summary() | {"classes": validation.outcomes.per_class()},
    )
    if out is not None:
        model.save(out)
    return Training(
        model, ClassifierReport(found.source, validation.basis, [validation.outcomes], found.notes, found.failures)
    )
