"""`evaluate` and `compare` for classifiers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from woodlens.core import UsageError, noun
from woodlens.io import PathLike, listing, name_key
from woodlens.ml import Method, checked_settings
from woodlens.species.identifier import Identifier
from woodlens.species.training.classifier_report import ClassifierReport
from woodlens.species.training.cross_validation import CrossValidation
from woodlens.species.training.data_set import Data, survey
from woodlens.species.training.options import ClassifierOptions
from woodlens.species.training.outcomes import STRANGER, Answers, Outcomes
from woodlens.species.training.recipe import usable_by


def evaluate(data: Data, model: Identifier | PathLike, job: ClassifierOptions) -> ClassifierReport:
    identifier = model if isinstance(model, Identifier) else Identifier.load(model)
    store = job.open_store()
    found = survey(
        data,
        job.columns,
        store,
        job.log,
        to_split=False,
        usable=lambda sample: identifier.predictor.can_answer(sample.inputs),
        features=identifier.predictor.features,
    )
    numbers = {name_key(name): at for at, name in enumerate(identifier.classes)}
    labels = np.array([numbers.get(name_key(sample.label), STRANGER) for sample in found.samples])
    if (labels == STRANGER).all():
        raise UsageError(
            f"{found.source}: none of its classes ({listing(found.classes, 5)}) is one of the model's "
            f"({listing(identifier.classes, 5)}): name them as in training"
        )

    notes = []
    if strangers := [name for name in found.classes if name_key(name) not in numbers]:
        notes.append(f'Not taught, so scored only by whether "unknown" is said: {listing(strangers)}.')
    taught = set(identifier.digests)
    seen = np.array([bool(sample.digests & taught) for sample in found.samples])
    only_seen = seen[labels != STRANGER].all()
    if only_seen:
        notes.append(
            f"The model was trained on these very {noun(found.samples)}, so the figures say nothing about new ones. "
            f"Its cross-validated accuracy is {identifier.scores['accuracy']:.1%}."
        )
    elif seen.any():
        names = listing(found.samples[at].name for at in np.flatnonzero(seen))
        notes.append(f"Left out, since the model was trained on them: {names}.")
    for note in notes:
        job.log(note)

    scored = np.flatnonzero(only_seen | ~seen)
    samples = [found.samples[at] for at in scored]
    probabilities, familiarity = [], []
    for evidence in map(identifier.evidence, store.extracted(identifier.predictor.features, samples)):
        probabilities.append(identifier.probabilities([evidence]))
        familiarity.append(identifier.gallery.familiarity([evidence]))
    answers = Answers(samples, labels[scored], found.groups[scored], np.array(probabilities), np.array(familiarity))
    extras = {"seen_in_training": int(seen.sum())}
    outcomes = Outcomes(
        identifier.method, identifier.classes, answers, identifier.least_familiarity, found.groups_given, extras
    )
    return ClassifierReport(found.source, "A trained model's answers.", [outcomes], found.notes + notes, found.failures)


def compare(data: Data, rows: Sequence[Method], job: ClassifierOptions) -> ClassifierReport:
    job = replace(job, settings=checked_settings(job.settings, [row.fit for row in rows]))
    store = job.open_store()
    found = survey(data, job.columns, store, job.log, to_split=True, usable=usable_by(rows, job.settings))
    validations = [CrossValidation(row, found, store, job).cross_validate() for row in rows]
    outcomes = [validation.outcomes for validation in validations]
    return ClassifierReport(found.source, validations[0].basis, outcomes, found.notes, found.failures)
