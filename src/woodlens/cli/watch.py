from contextlib import suppress
from typing import Annotated

import typer

from woodlens.cli._boards import JsonOption
from woodlens.cli._console import log, print_json
from woodlens.cli._groups import with_option_groups
from woodlens.cli._inspection import BoardOptions, DbOption, LabelOptions
from woodlens.cli._line import WatchOptions, until_signalled
from woodlens.core import needs_extra


@with_option_groups
def command(
    source: Annotated[str, typer.Argument(help="A folder, a video file, or a camera's number or URL.")],
    *,
    db: DbOption = None,
    labels: LabelOptions,
    board: BoardOptions,
    watch: WatchOptions,
    once: Annotated[bool, typer.Option("--once", help="Stop when the folder's present files are done.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Inspect, store and publish boards as they come from a scanner or a camera."""
    with needs_extra("station"):
        from woodlens.station import BoardRecord, Line, Setup, Store

    setup, options = Setup(**board.settings), watch.for_line(labels, once=once)
    failures = 0

    def report(record: BoardRecord) -> None:
        nonlocal failures
        summary = record.summary
        failures += bool(summary.problem)
        # The board is stored. A full disk under the log must not stop the next one.
        with suppress(OSError):
            if as_json:
                print_json(record.to_dict())
            if summary.problem:
                log(f"{summary.source}: {summary.problem} (board {summary.number}, not inspected)")
            elif not as_json:
                review = f"  review: {summary.review}" if summary.review else ""
                print(f"board {summary.number}  {summary.source}  {summary.grade_text}{review}", flush=True)

    with Store(db) as store:
        line = Line(source, store, setup, options)
        with until_signalled(line.stop):
            has_ended = line.run(report)
    if failures and has_ended:
        raise typer.Exit(1)
