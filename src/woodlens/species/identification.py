"""Identifying photos and spectra, one by one or a specimen's together, and checking a declared species."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from itertools import chain, islice

from woodlens.core import (
    Declaration,
    Identification,
    InputError,
    Sample,
    ScaleLike,
    Verdict,
    attempt,
    ordered_map,
    parse_scale,
)
from woodlens.io import USUAL_COLUMNS, Columns, PathLike, name_key, source_name
from woodlens.species.fusion import Fusion
from woodlens.species.identifier import Identifier
from woodlens.species.predictor import Evidence
from woodlens.species.queries import By, Query, Source, plan_queries

TOP_CANDIDATES = 5

# A verdict needs the declared species' probability to be at least CONSISTENT, or at most INCONSISTENT.
CONSISTENT, INCONSISTENT = 0.9, 0.05
# A modality conflicts with the answer when it favours another species this firmly, and by these odds.
_FIRM, _CONFLICTING_ODDS = 0.5, 4
# A taught name that is this similar to the declared one is suggested, in case of a typing mistake.
_NEAR_SPELLING = 0.85


def identify(
    sources: Source | Iterable[Source],
    model: Identifier | PathLike,
    *,
    by: By = "auto",
    top: int = TOP_CANDIDATES,
    declared: str | None = None,
    scale: ScaleLike | None = None,
    columns: Columns = USUAL_COLUMNS,
    on_error: Callable[[InputError], None] | None = None,
) -> list[Identification]:
    """Name the wood in photos or spectra, or say that it is unlike anything that the model was taught.

    Args:
        sources: Files, folders, tables of files, RGB arrays, spectra or samples. Give one or several.
        model: A classifier from `train_classifier`, or the path of its file.
        by: What gets one answer: each "photo", each "folder", or "all" sources together. "auto" gives one answer
            a file, but joins the rows of one group in a table, and a photo with the spectrum of the same name.
        top: How many candidates each answer lists.
        declared: A species to check each answer against. The verdict is in the answer's `declared`.
        scale: Millimetres a pixel of the photos, for that check.
        columns: Which columns of a table hold the files and the groups, if their names are unusual.
        on_error: Is called with the error of each input that can't be used, which is then skipped.

    Returns:
        The answers, in the order of the sources. An answer's `label` is None for "unknown".

    Raises:
        InputError: An input can't be used, and there is no `on_error`.

    >>> import numpy as np, woodlens
    >>> noise = np.random.default_rng(0).integers(0, 60, (6, 48, 48, 3), np.uint8)
    >>> samples = [woodlens.Sample(n + grey, name) for n in noise for name, grey in [("ash", 160), ("walnut", 40)]]
    >>> model = woodlens.train_classifier(samples, method="first-order:linear", cache=False).model
    >>> identify(noise[0] + 45, model)[0].candidates[0].label
    'walnut'
    """
    identifier = model if isinstance(model, Identifier) else Identifier.load(model)
    queries, failures = plan_queries(sources, identifier.inputs, by=by, columns=columns)
    results = []
    for result in chain(failures, answer_queries(queries, identifier, top=top, declared=declared, scale=scale)):
        if not isinstance(result, InputError):
            results.append(result[0])
        elif on_error is None:
            raise result
        else:
            on_error(result)
    return results


def answer_queries(
    queries: Sequence[Query],
    identifier: Identifier,
    *,
    top: int,
    declared: str | None = None,
    scale: ScaleLike | None = None,
) -> Iterator[tuple[Identification, list[Sample]] | InputError]:
    """Each query's answer with the samples that it rests on, after an error for each input that can't be used."""
    scale_mm = None if scale is None else parse_scale(scale).x_mm

    def conclude(
        source: str, usable: list[tuple[Sample, Evidence]], warnings: list[str]
    ) -> tuple[Identification, list[Sample]]:
        samples = [sample for sample, _ in usable]
        answer = identifier.answer(source, usable, warnings, top=top if declared is None else len(identifier.classes))
        if declared is not None:
            check = _check_declared(declared, answer, samples, identifier, scale_mm)
            answer = answer.model_copy(update={"declared": check, "candidates": answer.candidates[:top]})
        return answer, samples

    every = (sample for query in queries for sample in query.samples)
    examined = ordered_map(lambda sample: _examine(sample, identifier), every)
    for query in queries:
        usable, warnings, refused = [], [], list(query.refused)
        for errors, result in islice(examined, len(query.samples)):
            yield from errors
            refused += [error.source for error in errors]
            if result is not None:
                sample, evidence, faults = result
                usable.append((sample, evidence))
                name = _name(sample)
                warnings += [fault if name == query.source else f"{name} is {fault}" for fault in faults]
        if usable:
            warnings += [f"{name} could not be used" for name in refused]
            yield attempt(query.source, partial(conclude, query.source, usable, warnings))


def _examine(
    sample: Sample, identifier: Identifier
) -> tuple[list[InputError], tuple[Sample, Evidence, list[str]] | None]:
    """Where one of a sample's photo and spectrum can't be used, the other still answers."""
    outcome = attempt(_name(sample), lambda: identifier.examine(sample))
    if not isinstance(outcome, InputError):
        return [], (sample, *outcome)
    if len(sample.inputs) == 1:
        return [outcome], None
    of_spectrum = any(outcome.source == spectrum.source for spectrum in sample.spectra)
    errors, result = _examine(replace(sample, spectra=()) if of_spectrum else replace(sample, photo=None), identifier)
    return [outcome, *errors], result


def _name(sample: Sample) -> str:
    return sample.name if sample.photo is None else source_name(sample.photo)


def _check_declared(
    declared: str, answer: Identification, samples: Sequence[Sample], model: Identifier, scale_mm: float | None
) -> Declaration:
    """Any doubt gives "cannot tell". `answer` must have every class among its candidates."""
    match = next((each for each in answer.candidates if _spelling(each.label) == _spelling(declared)), None)
    if match is None:
        names = {_spelling(label): label for label in model.classes}
        near = get_close_matches(_spelling(declared), names, n=1, cutoff=_NEAR_SPELLING)
        reason = "the model was not taught this species" + (f" (it knows {names[near[0]]})" if near else "")
        return Declaration(species=declared, verdict="cannot tell", probability=None, reasons=[reason])
    best = answer.candidates[0]
    reasons = [*_doubts(answer), *_magnification_doubts(samples, model, best.label, scale_mm)]
    if any(row["label"] == match.label and not row["photos"] for row in model.scores.get("classes", [])):
        reasons.append("the model was taught one specimen of this species, so its error there was never measured")
    if isinstance(model.predictor, Fusion):
        kinds = {each.kind for each in answer.evidence}
        used = [each for each in model.predictor.modalities if each.kind in kinds]
        if not any(each.has_class[model.classes.index(match.label)] for each in used):
            reasons.append(f"the model was taught no {' or '.join(each.kind for each in used)} of this species")
    verdict: Verdict = "cannot tell"
    if not reasons and match.probability >= CONSISTENT:
        verdict, reasons = "consistent", [f"of the {len(model.classes)} species taught, it is most like {match.label}"]
    elif not reasons and match.probability <= INCONSISTENT and match is not best:
        verdict, reasons = "inconsistent", [f"it is more like {best.label} ({best.probability:.1%})"]
    elif not reasons:
        reasons = [f"its probability is between {INCONSISTENT:.0%} and {CONSISTENT:.0%}, which decides nothing"]
    return Declaration(species=match.label, verdict=verdict, probability=match.probability, reasons=reasons)


def _doubts(answer: Identification) -> list[str]:
    doubts = list(answer.warnings)
    if answer.label is None:
        doubts.append("it is unlike anything that the model was taught")
    elif strange := [each.kind for each in answer.evidence if not each.familiar]:
        doubts.append(f"by its {' and '.join(strange)}, it is unlike anything taught")
    if any(each.probability >= max(_FIRM, _CONFLICTING_ODDS * each.support) for each in answer.evidence):
        doubts.append(
            "the evidence conflicts: " + ", ".join(f"{each.kind} says {each.label}" for each in answer.evidence)
        )
    return doubts


def _magnification_doubts(
    samples: Sequence[Sample], model: Identifier, label: str, scale_mm: float | None
) -> list[str]:
    if model.magnification is None or "photo" not in model.inputs:
        return []
    photos = (sample.photo for sample in samples if sample.photo is not None)
    doubts = (model.magnification.doubt(photo, model.classes.index(label), scale_mm) for photo in photos)
    return [f"a photo seems to be at another magnification: {doubt}" for doubt in dict.fromkeys(doubts) if doubt]


def _spelling(name: str) -> str:
    """Folders are often named with underscores where a document has spaces."""
    return name_key(name.replace("_", " "))
