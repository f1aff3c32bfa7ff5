"""Identifying photos and spectra one by one, or a specimen's together."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from woodlens.core import Identification, InputError, Sample, ScaleLike, ordered_map, parse_scale
from woodlens.io import USUAL_COLUMNS, Columns, PathLike, source_name
from woodlens.species.declaration import check_declared
from woodlens.species.gallery import Evidence
from woodlens.species.identifier import Identifier
from woodlens.species.questions import By, Question, Source, plan_questions

TOP_CANDIDATES = 5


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
    """Identify files, folders, tables of files, arrays, spectra or samples.

    `declared` is a species to check each against, and `scale` the photos' millimetres a pixel for that check.
    A photo that can't be read raises InputError or, given `on_error`, is handed to it and skipped.
    """
    identifier = model if isinstance(model, Identifier) else Identifier.load(model)
    questions, failures = plan_questions(sources, identifier.inputs, by=by, columns=columns)
    results = []
    for result in chain(failures, answer_questions(questions, identifier, top=top, declared=declared, scale=scale)):
        if not isinstance(result, InputError):
            results.append(result[0])
        elif on_error is None:
            raise result
        else:
            on_error(result)
    return results


def answer_questions(
    questions: Sequence[Question],
    identifier: Identifier,
    *,
    top: int,
    declared: str | None = None,
    scale: ScaleLike | None = None,
) -> Iterator[tuple[Identification, list[Sample]] | InputError]:
    """Each question's answer with the samples that it rests on, after an error for each input that can't be used."""
    scale_mm = None if scale is None else parse_scale(scale).x_mm
    every = (sample for question in questions for sample in question.samples)
    examined = ordered_map(lambda sample: _examine(sample, identifier), every)
    for question in questions:
        heard, warnings, refused = [], [], list(question.refused)
        for errors, result in islice(examined, len(question.samples)):
            yield from errors
            refused += [error.source for error in errors]
            if result is not None:
                sample, evidence, faults = result
                heard.append((sample, evidence))
                name = sample.name if sample.photo is None else source_name(sample.photo)
                warnings += [fault if name == question.source else f"{name} is {fault}" for fault in faults]
        if heard:
            warnings += [f"{name} could not be used" for name in refused]
            samples = [sample for sample, _ in heard]
            answer = identifier.answer(
                question.source, heard, warnings, top=top if declared is None else len(identifier.classes)
            )
            if declared is not None:
                check = check_declared(declared, answer, samples, identifier, scale_mm)
                answer = answer.model_copy(update={"declared": check, "candidates": answer.candidates[:top]})
            yield answer, samples


def _examine(
    sample: Sample, identifier: Identifier
) -> tuple[list[InputError], tuple[Sample, Evidence, list[str]] | None]:
    """Where one of a sample's photo and spectrum can't be used, the other still answers."""
    try:
        return [], (sample, *identifier.examine(sample))
    except InputError as error:
        if len(sample.inputs) == 1:
            return [error], None
        of_spectrum = any(error.source == spectrum.source for spectrum in sample.spectra)
        errors, result = _examine(
            replace(sample, spectra=()) if of_spectrum else replace(sample, photo=None), identifier
        )
        return [error, *errors], result
