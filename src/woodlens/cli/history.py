import sys
from dataclasses import asdict
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from woodlens import station
from woodlens.cli import _boards as shared
from woodlens.cli._console import log, print_json, print_table
from woodlens.cli._process import stop_if_output_is_lost
from woodlens.cli._station import Db
from woodlens.core import UsageError, needs_extra

_TABLE_ROWS = 50
Status = Literal["not_inspected", "needs_review", "confirmed"]


def _filter(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Which boards")


def _day(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Which boards", formats=["%Y-%m-%d"], metavar="YYYY-MM-DD")


def command(
    *,
    db: Db = None,
    number: Annotated[int | None, _filter("The board with this number.")] = None,
    lot: Annotated[str | None, _filter("Of this lot.")] = None,
    species: Annotated[str | None, _filter("Of this species.")] = None,
    size: Annotated[str | None, _filter("Of this nominal size.")] = None,
    grade: Annotated[str | None, _filter("Of this grade.")] = None,
    kind: Annotated[str | None, _filter("With a defect of this kind.")] = None,
    status: Annotated[Status | None, _filter("Not inspected, waiting for review, or confirmed in one.")] = None,
    since: Annotated[datetime | None, _day("From this day.")] = None,
    until: Annotated[datetime | None, _day("To this day's end.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="List only the newest. A table stops at 50.")] = None,
    as_json: shared.JsonOption = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the boards, a row each.")] = None,
    report: Annotated[
        Literal["day", "lot"] | None, typer.Option(help="Tally the boards instead, by day or by lot.")
    ] = None,
    regrade: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Show instead what these rules would change.")
    ] = None,
    dataset: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write instead the confirmed boards, for `train detector`.")
    ] = None,
) -> None:
    """Search the stored boards, newest first. Tally, regrade or export them."""
    from woodlens.boards import load_rules
    from woodlens.io import refuse_overwriting

    with needs_extra("station"):
        from woodlens.station import Search, Store

    if sum(map(bool, (csv or limit, report, regrade, dataset))) > 1:
        raise UsageError("--report, --regrade and --dataset each go alone, without --csv or --limit")
    first_day, last_day = (moment.date() if moment else None for moment in (since, until))
    search = Search(number, lot, species, size, grade, kind, status, first_day, last_day)
    limit = limit and min(limit, sys.maxsize)
    with Store(db, create=False) as store:
        summaries = islice(station.find_summaries(store, search), limit)
        if dataset:
            log(station.write_dataset(store, search, dataset))
            log(f'Next: woodlens train detector "{dataset}" {station.TRAIN_OPTIONS} --out FILE')
        elif report:
            tally = station.make_report(store, search, report)
            print_json(asdict(tally)) if as_json else _print_report(tally)
        elif regrade:
            outcome = station.regrade(store, search, load_rules(regrade, model_kinds=station.stored_kinds(store)))
            print_json(asdict(outcome)) if as_json else _print_regrading(outcome)
        elif as_json:
            for record in islice(station.find_records(store, search), limit):
                print_json(record.to_dict())
                if not csv:
                    stop_if_output_is_lost()
        elif not csv:
            _print_boards(list(islice(summaries, limit or _TABLE_ROWS + 1)), limit or _TABLE_ROWS)
        if csv:
            refuse_overwriting([csv], [store.name] if store.is_sqlite else [])
            station.write_csv(csv, summaries)


def _print_boards(summaries: list[station.Summary], most: int) -> None:
    rows = [
        (each.number, f"{each.time:%Y-%m-%d %H:%M}", each.lot, each.species, each.size, each.grade_text, each.source,
         each.problem or each.review or "")
        for each in summaries[:most]
    ]  # fmt: skip
    headings = ("number", "time", "lot", "species", "size", "grade", "source", "needs a look")
    if rows:
        print_table(headings, rows)
    else:
        log("no boards")
    if len(summaries) > most:
        log(f"these are the newest {most}: --limit, --json or --csv gives more")


def _print_report(report: station.ProductionReport) -> None:
    rows = []
    for name, tally in (*report.groups.items(), ("all", report.total)):
        plan = ("", "") if tally.value is None else (f"{tally.yield_share:.1%}", f"{tally.value:,.2f}")
        counts = (tally.grades.get(grade, 0) for grade in report.grades)
        rows.append((name, tally.boards, *counts, f"{tally.length_m:,.1f}", *plan))
    print_table((report.by, "boards", *report.grades, "metres", "yield", "value"), rows)
    if report.total.needs_review:
        print(f"boards that wait for review: {report.total.needs_review:,}")
    if report.reasons:
        print()
        print_table(("downgraded for", "boards"), report.reasons.items())


def _print_regrading(outcome: station.Regrading) -> None:
    rows = [(move.before, move.after, move.boards) for move in outcome.moves]
    print_table(("now", f"by {outcome.rules}", "boards"), rows)
    print(f"{outcome.changed:,} of {outcome.boards:,} boards would change grade; the history stays as it is")
