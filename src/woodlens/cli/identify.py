from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from woodlens.cli import _learning as shared
from woodlens.cli._console import print_json, print_table, progress, tell
from woodlens.core.errors import InputError
from woodlens.core.identification import Identification

_HEADER = ("source", "label", "best_candidate", "probability", "familiarity", "most_similar", "warnings")


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos, folders, or tables of photos.")],
    model: Annotated[Path, typer.Option(metavar="FILE", help="A model from `woodlens train classifier`.")],
    *,
    by: Annotated[
        Literal["auto", "photo", "folder"],
        typer.Option(help="One answer a photo, or a folder. auto: a photo, or a group where a table names groups."),
    ] = "auto",
    top: Annotated[int, typer.Option(min=1, help="How many candidates to give in JSON.")] = 5,
    as_json: shared.AsJson = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write one row an answer.")] = None,
    file_column: shared.FileColumn = None,
    group_column: shared.GroupColumn = None,
) -> None:
    """Name the wood in each photo, or say that it is unlike anything taught."""
    from woodlens.io.files import refuse_overwriting
    from woodlens.io.samples import Columns
    from woodlens.io.tables import csv_writer
    from woodlens.species.identifier import Identifier
    from woodlens.species.identify import answer_questions, plan_questions

    identifier = Identifier.load(model)
    questions, failures = plan_questions(paths, by=by, columns=Columns(file=file_column, group=group_column), tell=tell)
    photos = (photo for question in questions for photo in question.photos if isinstance(photo, Path))
    refuse_overwriting([csv], [model, *paths, *photos])
    for failure in failures:
        tell(str(failure))
    answers = []
    with csv_writer(csv, _HEADER) if csv else nullcontext() as write_row, progress("Identifying") as advance:
        for result in answer_questions(questions, identifier, top=top):
            if isinstance(result, InputError):
                failures.append(result)
                tell(str(result))
                continue
            answers.append(result)
            advance(len(answers) / len(questions))
            if write_row:
                write_row(_csv_cells(result))
            if as_json:
                print_json(result.model_dump())
    if answers and not as_json:
        print_table(
            ("source", "label", "probability", "familiarity", "most similar", "notes"), map(_table_cells, answers)
        )
    if failures:
        raise typer.Exit(1)


def _csv_cells(answer: Identification) -> tuple[object, ...]:
    best = answer.candidates[0]
    figures = (round(best.probability, 4), answer.familiarity)
    return answer.source, answer.label, best.label, *figures, answer.similar[0].name, "; ".join(answer.warnings)


def _table_cells(answer: Identification) -> tuple[object, ...]:
    # Beside "unknown", a probability would read as if the candidate were the answer.
    label, probability = (
        ("unknown", "") if answer.label is None else (answer.label, f"{answer.candidates[0].probability:.1%}")
    )
    return (
        answer.source,
        label,
        probability,
        f"{answer.familiarity:.2f}",
        answer.similar[0].name,
        "; ".join(answer.warnings),
    )
