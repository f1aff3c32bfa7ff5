"""Teaching a classifier."""

import os
from dataclasses import dataclass, replace
from importlib.metadata import version

import numpy as np

from woodlens.core import ScaleLike, parse_scale
from woodlens.io import PathLike, refuse_overwriting
from woodlens.ml import Method, checked_settings
from woodlens.species.identifier import Identifier
from woodlens.species.quality import LEAST_SHARPNESS
from woodlens.species.training.classifier_report import ClassifierReport
from woodlens.species.training.cross_validation import CrossValidation
from woodlens.species.training.data_set import Data, survey
from woodlens.species.training.magnification import fit_magnification
from woodlens.species.training.options import ClassifierOptions
from woodlens.species.training.recipe import usable_by


@dataclass(frozen=True)
class Training:
    model: Identifier
    # Of the cross-validation.
    report: ClassifierReport


def train(
    data: Data, out: PathLike | None, row: Method, job: ClassifierOptions, *, scale: ScaleLike | None
) -> Training:
    """Cross-validate a method by group, calibrate it on those answers, fit it to all the data, and save it to `out`.

    `data` is a folder with one subfolder a class, a table, or a list of `Sample`. The options are the fields of `Job`.
    `scale`, the photos' millimetres a pixel, is kept to check later photos against.
    """
    scale_mm = None if scale is None else parse_scale(scale).x_mm
    job = replace(job, settings=checked_settings(job.settings, [row.fit]))
    store = job.open_store()
    found = survey(data, job.columns, store, job.log, to_split=True, usable=usable_by([row], job.settings))
    inputs = [data, *(file for sample in found.samples for file in sample.files)]
    refuse_overwriting([out], (path for path in inputs if isinstance(path, str | os.PathLike)))

    trial = CrossValidation(row, found, store, job)
    validation = trial.cross_validate()
    predictor, gallery = trial.fit(np.arange(len(found.samples)))
    model = Identifier(
        method=row.name,
        predictor=predictor,
        gallery=gallery,
        temperature=validation.temperature,
        least_familiarity=validation.outcomes.least_familiarity,
        # Some wood is smooth. A photo is not blurred while it is nearly as sharp as those that were taught.
        least_sharpness=min(LEAST_SHARPNESS, 0.6 * float(np.median(np.nan_to_num(found.prints["sharpness"], nan=1)))),
        digests=tuple(sorted(digest for sample in found.samples for digest in sample.digests)),
        magnification=fit_magnification(found, store, scale_mm),
        training={
            "photos": len(found.samples),
            "seed": job.seed,
            "settings": dict(job.settings),
            "notes": found.notes,
            "woodlens": version("woodlens"),
        },
        scores=validation.outcomes.summary() | {"classes": validation.outcomes.per_class()},
    )
    if out is not None:
        model.save(out)
    return Training(
        model, ClassifierReport(found.source, validation.basis, [validation.outcomes], found.notes, found.failures)
    )
