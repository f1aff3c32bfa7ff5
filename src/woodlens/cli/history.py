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
from woodlens.cli._station import Db, KeepPictures
from woodlens.core import UsageError, needs_extra

_TABLE_ROWS = 50
Status = Literal["not_inspected", "needs_review", "confirmed", "void"]


def _filter(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Which boards")


def _correction(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Correct those boards")


def _day(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Which boards", formats=["%Y-%m-%d"], metavar="YYYY-MM-DD")


def command(
    *,
    db: Db = None,
    number: Annotated[int | None, _filter("The board with this number.")] = None,
    from_number: Annotated[int | None, _filter("From the board with this number.")] = None,
    to_number: Annotated[int | None, _filter("To the board with this number.")] = None,
    lot: Annotated[str | None, _filter("Of this lot.")] = None,
    species: Annotated[str | None, _filter("Of this species.")] = None,
    size: Annotated[str | None, _filter("Of this nominal size.")] = None,
    grade: Annotated[str | None, _filter("Of this grade.")] = None,
    kind: Annotated[str | None, _filter("With a defect of this kind.")] = None,
    status: Annotated[Status | None, _filter("Not inspected, waiting for review, confirmed in one, or void.")] = None,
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
    keep_pictures: KeepPictures = None,
    set_lot: Annotated[str | None, _correction("Give them this lot.")] = None,
    set_species: Annotated[str | None, _correction("Give them this species.")] = None,
    set_size: Annotated[str | None, _correction("Give them this nominal size.")] = None,
    void: Annotated[bool | None, _correction("Take them out of reports, or put them back.", "--void/--restore")] = None,
    note: Annotated[str, _correction("The reason, for the record.")] = "",
) -> None:
    """Search the stored boards, newest first. Tally, regrade, export or correct them."""
    from woodlens.boards import load_rules
    from woodlens.io import refuse_overwriting

    with needs_extra("station"):
        from woodlens.station import LONGEST_NOTE, Correction, Search, Store

    corrects = (set_lot, set_species, set_size, void) != (None,) * 4 or bool(note)
    if sum(map(bool, (csv or limit, report, regrade, dataset, corrects, keep_pictures))) > 1:
        raise UsageError(
            "--report, --regrade, --dataset, --keep-pictures and a correction each go alone, without --csv or --limit"
        )
    first_day, last_day = (moment.date() if moment else None for moment in (since, until))
    search = Search(number, lot, species, size, grade, kind, status, first_day, last_day, from_number, to_number)
    if corrects and any(text is not None and not text.strip() for text in (lot, species, size, grade, kind)):
        raise UsageError("an empty filter would select every board: select by --from-number and --to-number instead")
    if len(note) > LONGEST_NOTE:
        raise UsageError(f"the note has {len(note):,} characters: use at most {LONGEST_NOTE:,}")
    if keep_pictures and search.is_limited:
        raise UsageError("--keep-pictures is for the whole history: leave out the selection")
    limit = limit and min(limit, sys.maxsize)
    with Store(db, create=False) as store:
        summaries = islice(station.find_summaries(store, search), limit)
        if corrects:
            correction = Correction(lot=set_lot, species=set_species, size=set_size, void=void, note=note)
            log(f"boards corrected: {station.correct_boards(store, search, correction):,}")
        elif keep_pictures:
            log(f"pictures deleted: {station.delete_old_pictures(store, keep_pictures):,}")
        elif dataset:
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
         "void" if each.void else each.remark)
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
    if outcome.set_by_hand:
        print(f"boards that keep the grade that a reviewer set: {outcome.set_by_hand:,}")
