import sys
from dataclasses import asdict, dataclass
from datetime import datetime
from enum import StrEnum
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from woodlens.cli._boards import JsonOption
from woodlens.cli._console import log, print_json, print_table
from woodlens.cli._groups import with_option_groups
from woodlens.cli._inspection import DbOption
from woodlens.core import UsageError, needs_extra

if TYPE_CHECKING:
    from woodlens.station import ProductionReport, Regrading, Summary

_TABLE_ROWS = 50


class StatusChoice(StrEnum):
    not_inspected = "not_inspected"
    needs_review = "needs_review"
    confirmed = "confirmed"


class ByChoice(StrEnum):
    day = "day"
    lot = "lot"


def _only(text: str, **more: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="Which boards", **more)


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    number: Annotated[int | None, _only("The board with this number.")] = None
    lot: Annotated[str | None, _only("Of this lot.")] = None
    species: Annotated[str | None, _only("Of this species.")] = None
    size: Annotated[str | None, _only("Of this nominal size.")] = None
    grade: Annotated[str | None, _only("Of this grade.")] = None
    kind: Annotated[str | None, _only("With a defect of this kind.")] = None
    status: Annotated[StatusChoice | None, _only("Not inspected, waiting for review, or confirmed in one.")] = None
    since: Annotated[datetime | None, _only("From this day.", formats=["%Y-%m-%d"], metavar="YYYY-MM-DD")] = None
    until: Annotated[datetime | None, _only("To this day's end.", formats=["%Y-%m-%d"], metavar="YYYY-MM-DD")] = None

    @property
    def terms(self) -> dict[str, Any]:
        days = {"since": self.since and self.since.date(), "until": self.until and self.until.date()}
        return vars(self) | days | {"status": self.status and self.status.value}


@with_option_groups
def command(
    *,
    db: DbOption = None,
    which: SearchOptions,
    limit: Annotated[int | None, typer.Option(min=1, help="List only the newest. A table stops at 50.")] = None,
    as_json: JsonOption = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the boards, a row each.")] = None,
    report: Annotated[ByChoice | None, typer.Option(help="Tally the boards instead, by day or by lot.")] = None,
    regrade: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Show instead what these rules would change.")
    ] = None,
    dataset: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write instead the confirmed boards, for `train detector`.")
    ] = None,
) -> None:
    """Search the stored boards, newest first. Tally, regrade or export them."""
    with needs_extra("station"):
        from woodlens.io import refuse_overwriting
        from woodlens.station import Search, Store, exports, find_pages, find_records, make_report, reports as regrading

    if sum(map(bool, (csv or limit, report, regrade, dataset))) > 1:
        raise UsageError("--report, --regrade and --dataset each go alone, without --csv or --limit")
    search, limit = Search(**which.terms), limit and min(limit, sys.maxsize)
    with Store(db, create=False) as store:
        summaries = islice(chain.from_iterable(find_pages(store, search)), limit)
        if dataset:
            log(exports.write_dataset(store, search, dataset))
            log(f'Next: woodlens train detector "{dataset}" {exports.TRAIN_OPTIONS} --out FILE')
        elif report:
            tally = make_report(store, search, report.value)
            print_json(asdict(tally)) if as_json else _print_report(tally)
        elif regrade:
            from woodlens.boards import load_rules

            outcome = regrading.regrade(store, search, load_rules(regrade, model_kinds=regrading.stored_kinds(store)))
            print_json(asdict(outcome)) if as_json else _print_regrading(outcome)
        elif as_json:
            for record in islice(find_records(store, search), limit):
                print_json(record.to_dict())
        elif not csv:
            _print_boards(list(islice(summaries, limit or _TABLE_ROWS + 1)), limit or _TABLE_ROWS)
        if csv:
            refuse_overwriting([csv], [store.name] if store.is_sqlite else [])
            exports.write_csv(csv, summaries)


def _print_boards(summaries: list[Summary], most: int) -> None:
    rows = [
        (each.number, f"{each.time:%Y-%m-%d %H:%M}", each.lot, each.species, each.size, each.grade_text, each.source,
         each.problem or each.review or "")
        for each in summaries[:most]
    ]  # fmt: skip
    headings = ("number", "time", "lot", "species", "size", "grade", "source", "needs a look")
    print_table(headings, rows) if rows else log("no boards")
    if len(summaries) > most:
        log(f"these are the newest {most}: --limit, --json or --csv gives more")


def _print_report(report: ProductionReport) -> None:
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


def _print_regrading(outcome: Regrading) -> None:
    print_table(("now", f"by {outcome.rules}", "boards"), [vars(move).values() for move in outcome.moves])  # type: ignore[misc]
    print(f"{outcome.changed:,} of {outcome.boards:,} boards would change grade; the history stays as it is")
