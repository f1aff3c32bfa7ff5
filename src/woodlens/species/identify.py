"""Identifying photos one by one, or a tree's photos together."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from woodlens.core.errors import InputError, UsageError
from woodlens.core.identification import Identification
from woodlens.core.parallel import ordered_map
from woodlens.io.files import PathLike, expand_paths
from woodlens.io.images import IMAGE_SUFFIXES, PictureSource, source_name
from woodlens.io.samples import USUAL_COLUMNS, Columns, read_sample_table
from woodlens.io.tables import TABLE_SUFFIXES
from woodlens.species.gallery import Evidence
from woodlens.species.identifier import Identifier

# `auto` joins the photos that a table puts in one group, and no others.
By = Literal["auto", "photo", "folder"]
TOP_CANDIDATES = 5


@dataclass(frozen=True)
class Question:
    """Photos that get one answer."""

    source: str
    photos: Sequence[PictureSource]


def identify(
    sources: PictureSource | Iterable[PictureSource],
    model: Identifier | PathLike,
    *,
    by: By = "auto",
    top: int = TOP_CANDIDATES,
    columns: Columns = USUAL_COLUMNS,
    on_error: Callable[[InputError], None] | None = None,
) -> list[Identification]:
    """Identify files, folders, tables of files, or arrays.

    A photo that can't be read raises InputError or, given `on_error`, is handed to it and skipped.
    """
    identifier = model if isinstance(model, Identifier) else Identifier.load(model)
    questions, failures = plan_questions(sources, by=by, columns=columns)
    results = []
    for result in chain(failures, answer_questions(questions, identifier, top=top)):
        if isinstance(result, Identification):
            results.append(result)
        elif on_error is None:
            raise result
        else:
            on_error(result)
    return results


def plan_questions(
    sources: PictureSource | Iterable[PictureSource],
    *,
    by: By,
    columns: Columns,
    tell: Callable[[str], None] = lambda _note: None,
) -> tuple[list[Question], list[InputError]]:
    if by not in get_args(By):
        raise UsageError(f'by is "{by}": choose from {", ".join(get_args(By))}')
    # By the name of the answer, and whatever else tells apart two answers of one name.
    photos: dict[tuple[str, object], list[PictureSource]] = defaultdict(list)
    failures = []

    def add(photo: PictureSource) -> None:
        joined = by == "folder" and isinstance(photo, Path)
        photos[(str(photo.parent), None) if joined else (source_name(photo), len(photos))].append(photo)  # type: ignore[union-attr]

    for source in [sources] if isinstance(sources, str | os.PathLike | np.ndarray) else sources:
        if isinstance(source, np.ndarray):
            add(source)
        elif Path(source).suffix.lower() not in TABLE_SUFFIXES or Path(source).is_dir():
            for file in expand_paths([source], IMAGE_SUFFIXES):
                add(file)
        else:
            try:
                table = read_sample_table(Path(source), columns, needs_labels=False)
            except InputError as error:
                failures.append(error)
                continue
            tell("\n".join(table.notes))
            failures += table.failures or ([] if table.samples else [InputError(source, "the table has no rows")])
            # Trees are often numbered afresh for each species.
            uses = Counter(group for group, _ in {(each.group, each.label) for each in table.samples if each.label})
            for sample in table.samples:
                if by == "auto" and sample.group:
                    name = f"{sample.group} ({sample.label})" if uses[sample.group] > 1 else sample.group
                    photos[name, source].append(sample.photo)
                else:
                    add(sample.photo)
    return [Question(name, members) for (name, _), members in photos.items()], failures


def answer_questions(
    questions: Sequence[Question], identifier: Identifier, *, top: int
) -> Iterator[Identification | InputError]:
    """Each question's answer, after an error for each of its photos that can't be read."""

    def examine(photo: PictureSource) -> tuple[Evidence, list[str]] | InputError:
        try:
            return identifier.examine(photo)
        except InputError as error:
            return error

    examined = ordered_map(examine, (photo for question in questions for photo in question.photos))
    for question in questions:
        evidence, warnings = [], []
        for photo, result in zip(question.photos, islice(examined, len(question.photos)), strict=True):
            if isinstance(result, InputError):
                yield result
                continue
            name = source_name(photo)
            evidence.append((name, result[0]))
            warnings += [warning if name == question.source else f"{name} is {warning}" for warning in result[1]]
        if evidence:
            yield identifier.answer(question.source, evidence, warnings, top=top)
