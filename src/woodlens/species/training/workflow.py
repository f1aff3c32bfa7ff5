"""Trains, evaluates and compares classifiers. `woodlens.methods` calls these."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version

import numpy as np

from woodlens.core import Array, ScaleLike, UsageError, map_with_progress, noun, parse_scale
from woodlens.io import PathLike, listing, name_key, refuse_overwriting
from woodlens.ml import Method, checked_settings
from woodlens.species.features.base import picture_reader
from woodlens.species.identifier import Identifier
from woodlens.species.photo_checks import LEAST_SHARPNESS, PORE_SIDE, Magnification, pore_octave
from woodlens.species.training.cross_validation import cross_validate, fit_classifier
from woodlens.species.training.data_set import ClassifierOptions, Data, DataSet, read_data_set
from woodlens.species.training.outcomes import UNTAUGHT, Answers, Outcomes
from woodlens.species.training.recipe import usable_by
from woodlens.species.training.report import ClassifierReport

# In the check of magnification, a class's coarseness may lie this many deviations from its mean,
# and at least this many octaves.
_DEVIATIONS, _LEAST_OCTAVES = 3.0, 0.25
# Pores are slow to find, so they are sought in few photos: first to see whether this is end grain at all.
_PROBES, _MOST_PHOTOS, _MOST_A_CLASS = 4, 60, 3


@dataclass(frozen=True)
class ClassifierTraining:
    """The result of `train_classifier`.

    Attributes:
        model: The classifier, fitted to all the data.
        report: The figures of its cross-validation. `records()` gives them as dictionaries, and `write_page(path)`
            writes them as HTML.
    """

    model: Identifier
    report: ClassifierReport


def train(
    source: Data, out: PathLike | None, method: Method, options: ClassifierOptions, *, scale: ScaleLike | None
) -> ClassifierTraining:
    """Cross-validate a method by group, calibrate it on those answers, fit it to all the data, and save it to `out`."""
    scale_mm = None if scale is None else parse_scale(scale).x_mm
    options = replace(options, settings=checked_settings(options.settings, [method.fit]))
    data = read_data_set(source, options, usable=usable_by([method], options.settings))
    inputs = [source, *(file for sample in data.samples for file in sample.files)]
    refuse_overwriting([out], (path for path in inputs if isinstance(path, str | os.PathLike)))

    validation = cross_validate(method, data, options)
    predictor, gallery = fit_classifier(method, data, options.settings)
    median_sharpness = float(np.median(np.nan_to_num(data.fingerprints["sharpness"], nan=1)))
    model = Identifier(
        method=method.name,
        predictor=predictor,
        gallery=gallery,
        temperature=validation.temperature,
        least_familiarity=validation.outcomes.least_familiarity,
        # Some wood is smooth. A photo is not blurred while it is nearly as sharp as those that were taught.
        least_sharpness=min(LEAST_SHARPNESS, 0.6 * median_sharpness),
        digests=tuple(sorted(digest for sample in data.samples for digest in sample.digests)),
        magnification=_fit_magnification(data, scale_mm),
        training={
            "photos": len(data.samples),
            "seed": options.seed,
            "settings": dict(options.settings),
            "notes": data.notes,
            "woodlens": version("woodlens"),
        },
        scores=validation.outcomes.summary() | {"classes": validation.outcomes.per_class()},
    )
    if out is not None:
        model.save(out)
    report = ClassifierReport(data.source, validation.basis, [validation.outcomes], data.notes, data.failures)
    return ClassifierTraining(model, report)


def evaluate(source: Data, model: Identifier | PathLike, options: ClassifierOptions) -> ClassifierReport:
    identifier = model if isinstance(model, Identifier) else Identifier.load(model)
    predictor = identifier.predictor
    data = read_data_set(
        source, options, usable=lambda sample: predictor.can_answer(sample.inputs), features=predictor.features
    )
    numbers = {name_key(name): at for at, name in enumerate(identifier.classes)}
    labels = np.array([numbers.get(name_key(sample.label), UNTAUGHT) for sample in data.samples])
    if (labels == UNTAUGHT).all():
        raise UsageError(
            f"{data.source}: none of its classes ({listing(data.classes, 5)}) is one of the model's "
            f"({listing(identifier.classes, 5)}): name them as in training"
        )

    notes = []
    if untaught := [name for name in data.classes if name_key(name) not in numbers]:
        notes.append(f'Not taught, so scored only by whether "unknown" is said: {listing(untaught)}.')
    taught = set(identifier.digests)
    seen = np.array([bool(sample.digests & taught) for sample in data.samples])
    only_seen = seen[labels != UNTAUGHT].all()
    if only_seen:
        notes.append(
            f"The model was trained on these very {noun(data.samples)}, so the figures say nothing about new ones. "
            f"Its cross-validated accuracy is {identifier.scores['accuracy']:.1%}."
        )
    elif seen.any():
        names = listing(data.samples[at].name for at in np.flatnonzero(seen))
        notes.append(f"Left out, since the model was trained on them: {names}.")
    for note in notes:
        options.log(note)

    scored = np.flatnonzero(only_seen | ~seen)
    samples = [data.samples[at] for at in scored]
    probabilities, familiarity = [], []
    for evidence in map(identifier.evidence, data.store.extracted(predictor.features, samples)):
        probabilities.append(identifier.probabilities([evidence]))
        familiarity.append(identifier.gallery.familiarity([evidence]))
    answers = Answers(samples, labels[scored], data.groups[scored], np.array(probabilities), np.array(familiarity))
    extras = {"seen_in_training": int(seen.sum())}
    outcomes = Outcomes(
        identifier.method, identifier.classes, answers, identifier.least_familiarity, data.groups_given, extras
    )
    return ClassifierReport(data.source, "A trained model's answers.", [outcomes], data.notes + notes, data.failures)


def compare(source: Data, methods: Sequence[Method], options: ClassifierOptions) -> ClassifierReport:
    options = replace(options, settings=checked_settings(options.settings, [method.fit for method in methods]))
    data = read_data_set(source, options, usable=usable_by(methods, options.settings))
    validations = [cross_validate(method, data, options) for method in methods]
    outcomes = [validation.outcomes for validation in validations]
    return ClassifierReport(data.source, validations[0].basis, outcomes, data.notes, data.failures)


def _fit_magnification(data: DataSet, scale_mm: float | None) -> Magnification | None:
    """The magnification of the training photos, which later photos are checked against. None without photos."""
    has_photo = np.array([sample.photo is not None for sample in data.samples])
    if not has_photo.any():
        return None
    by_class = [np.flatnonzero(has_photo & (data.labels == label)) for label in range(len(data.classes))]
    sides, coarseness = data.fingerprints["side"][has_photo], [data.fingerprints["coarseness"][own] for own in by_class]
    variances = [own.var(ddof=1) for own in coarseness if len(own) > 1]
    reach = max(_DEVIATIONS * np.sqrt(np.median(variances or [0])), _LEAST_OCTAVES)
    limits = [
        (min(own.min(), own.mean() - reach), max(own.max(), own.mean() + reach)) if len(own) else (np.nan, np.nan)
        for own in coarseness
    ]
    return Magnification(
        scale_mm, (int(sides.min()), int(sides.max())), np.array(limits), _pore_octaves(data, by_class)
    )


def _pore_octaves(data: DataSet, by_class: list[Array]) -> Array:
    def measure(at: int) -> float:
        sample = data.samples[at]

        def compute() -> Array:
            return np.array(pore_octave(picture_reader(sample.photo)(PORE_SIDE)))

        return float(data.store.remembered(f"pore-octaves/{sample.digest}", compute))

    firsts = [own[0] for own in by_class if len(own)]
    probes = firsts[:: -(-len(firsts) // _PROBES)]
    if 2 * sum(not np.isnan(measure(at)) for at in probes) < len(probes):
        return np.full(len(by_class), np.nan)
    each = int(np.clip(_MOST_PHOTOS // len(by_class), 1, _MOST_A_CLASS))
    chosen = [own[:: -(-len(own) // each) or 1] for own in by_class]
    every = np.concatenate(chosen).tolist()
    measured = dict(zip(every, map_with_progress(measure, every, data.store.progress, "Measuring pores"), strict=True))
    found = [[measured[at] for at in own if not np.isnan(measured[at])] for own in chosen]
    return np.array([np.median(own) if own else np.nan for own in found])
