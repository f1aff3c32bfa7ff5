"""The options and the output that `train classifier`, `identify`, `evaluate` and `compare` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from woodlens.cli._console import log, print_json, print_table
from woodlens.core import UsageError

if TYPE_CHECKING:
    from woodlens.reports import Report

_TABLE = "Sample table"

Data = Annotated[Path, typer.Argument(metavar="DATA", help="A folder with one subfolder a class, or a table of files.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Page = Annotated[
    Path | None, typer.Option("--report", metavar="FILE.html", help="Write a page with plots and mistakes.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Chooses the folds, and whatever else is random.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A method's setting: see `woodlens methods`.")
]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither read nor keep extracted features.")]
FileColumn = Annotated[str | None, typer.Option(help="The column of files.", rich_help_panel=_TABLE)]
SpectrumColumn = Annotated[str | None, typer.Option(help="The column of spectrum files.", rich_help_panel=_TABLE)]
LabelColumn = Annotated[str | None, typer.Option(help="The column of classes.", rich_help_panel=_TABLE)]
GroupColumn = Annotated[str | None, typer.Option(help="The column of trees or specimens.", rich_help_panel=_TABLE)]


def parse_settings(assignments: list[str] | None) -> dict[str, Any]:
    settings = {}
    for assignment in assignments or []:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise UsageError(f'--set is "{assignment}": write NAME=VALUE')
        settings[name.strip()] = value.strip()
    return settings


def show_report(report: Report, page: Path | None, *, as_json: bool) -> None:
    """Print the results and write the page. The exit status is 1 if an input was skipped."""
    if as_json:
        for record in report.records():
            print_json(record)
    else:
        for number, table in enumerate(report.tables()):
            print(end="\n" if number else "")
            print_table(table.header, table.rows)
    if page is not None:
        report.write_page(page)
        log(f"Wrote {page}")
    if report.failures:
        raise typer.Exit(1)
