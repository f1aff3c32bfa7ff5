"""Identifying photos and spectra one by one, or a specimen's together."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from woodlens.core import Identification, InputError, Sample, ScaleLike, ordered_map, parse_scale
from woodlens.io import USUAL_COLUMNS, Columns, PathLike, source_name
from woodlens.species.declaration import check_declared
from woodlens.species.identifier import Identifier
from woodlens.species.predictor import Evidence
from woodlens.species.queries import By, Query, Source, plan_queries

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
    >>> rng = np.random.default_rng(0)
    >>> def photo(grey):
    ...     return rng.integers(grey, grey + 60, (48, 48, 3), dtype=np.uint8)
    >>> samples = [woodlens.Sample(photo(grey), name) for name, grey in [("ash", 160), ("walnut", 40)] * 6]
    >>> model = woodlens.train_classifier(samples, method="first-order:linear", cache=False).model
    >>> identify(photo(40), model)[0].candidates[0].label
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
                name = sample.name if sample.photo is None else source_name(sample.photo)
                warnings += [fault if name == query.source else f"{name} is {fault}" for fault in faults]
        if usable:
            warnings += [f"{name} could not be used" for name in refused]
            samples = [sample for sample, _ in usable]
            answer = identifier.answer(
                query.source, usable, warnings, top=top if declared is None else len(identifier.classes)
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
