from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from woodlens.cli import _learning as shared
from woodlens.cli._console import log, print_json, print_table, progress
from woodlens.cli._process import stop_if_output_is_lost
from woodlens.core import InputError

if TYPE_CHECKING:
    from woodlens.core import Identification

_HEADER = ("source", "label", "best_candidate", "probability", "familiarity", "most_similar", "warnings")


def command(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Photos, spectra, folders, or tables of them.")
    ],
    model: Annotated[Path, typer.Option(metavar="FILE", help="A model from `woodlens train classifier`.")],
    *,
    by: Annotated[
        Literal["auto", "photo", "folder", "all"],
        typer.Option(
            help="One answer a file, a folder, or for all. auto: a file, or a group where a table names groups."
        ),
    ] = "auto",
    declared: Annotated[str | None, typer.Option(metavar="SPECIES", help="Check each against this species.")] = None,
    scale: Annotated[str | None, typer.Option(metavar="MM", help="Millimetres a pixel, for that check.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page for each answer.")] = None,
    top: Annotated[int, typer.Option(min=1, help="How many candidates to give in JSON.")] = 5,
    as_json: shared.AsJson = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write one row an answer.")] = None,
    file_column: shared.FileColumn = None,
    spectrum_column: shared.SpectrumColumn = None,
    group_column: shared.GroupColumn = None,
) -> None:
    """Name the wood in each photo or spectrum, or say that it is unlike anything taught."""
    from woodlens.io import Columns, csv_writer, refuse_overwriting
    from woodlens.species import Identifier, answer_queries, plan_queries

    identifier = Identifier.load(model)
    columns = Columns(file=file_column, group=group_column, spectrum=spectrum_column)
    queries, failures = plan_queries(paths, identifier.inputs, by=by, columns=columns, log=log)
    files = (file for query in queries for sample in query.samples for file in sample.files)
    refuse_overwriting([csv, report], [model, *paths, *files])
    for failure in failures:
        log(str(failure))
    answers = []
    with progress("Identifying") as advance:
        for result in answer_queries(queries, identifier, top=top, declared=declared, scale=scale):
            if isinstance(result, InputError):
                failures.append(result)
                log(str(result))
                continue
            answers.append(result)
            advance(len(answers) / len(queries))
            if as_json:
                print_json(result[0].to_dict())
            if not (csv or report):
                stop_if_output_is_lost()
    if answers and not as_json:
        rows = [_table_cells(answer) for answer, _ in answers]
        headings = list(dict.fromkeys(heading for row in rows for heading in row))
        print_table(headings, ([row.get(heading) for heading in headings] for row in rows))
    if answers and csv:
        with csv_writer(csv, _HEADER if declared is None else (*_HEADER, "declared", "verdict", "reasons")) as write:
            for answer, _ in answers:
                write(_csv_cells(answer))
        log(f"Wrote {csv}")
    if answers and report:
        from woodlens.species import write_specimen_report

        write_specimen_report(report, answers, identifier, model)
        log(f"Wrote {report}")
    if not (queries or failures):
        raise InputError(paths[0], "it holds nothing that the model reads")
    if failures:
        raise typer.Exit(1)


def _csv_cells(answer: Identification) -> tuple[object, ...]:
    best = answer.candidates[0]
    figures = (round(best.probability, 4), answer.familiarity)
    check = answer.declared
    verdict = (check.species, check.verdict, "; ".join(check.reasons)) if check else ()
    return (
        answer.source,
        answer.label,
        best.label,
        *figures,
        answer.similar[0].name,
        "; ".join(answer.warnings),
        *verdict,
    )


def _table_cells(answer: Identification) -> dict[str, str]:
    # Beside "unknown", a probability would read as if the candidate were the answer.
    label, probability = (
        ("unknown", "") if answer.label is None else (answer.label, f"{answer.candidates[0].probability:.1%}")
    )
    cells = {"source": answer.source, "label": label, "probability": probability}
    if answer.declared:
        return cells | {"verdict": answer.declared.verdict, "reasons": "; ".join(answer.declared.reasons)}
    evidence = ", ".join(f"{each.kind}: {each.label} {each.probability:.0%}" for each in answer.evidence)
    return cells | {
        "familiarity": f"{answer.familiarity:.2f}",
        "most similar": answer.similar[0].name,
        **({"evidence": evidence} if len(answer.evidence) > 1 else {}),
        "notes": "; ".join(answer.warnings),
    }
