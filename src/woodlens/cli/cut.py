from pathlib import Path
from typing import Annotated

import typer

from woodlens.boards import KERF_MM, MARGIN_MM, TRIM_MM, Allowances
from woodlens.cli import _boards as shared


def command(
    results: shared.ResultsArgument,
    *,
    cut_bill: Annotated[Path, typer.Option(metavar="FILE", help="The parts wanted, as CSV or a spreadsheet.")],
    kerf_mm: shared.KerfOption = KERF_MM,
    trim_mm: shared.TrimOption = TRIM_MM,
    margin_mm: shared.MarginOption = MARGIN_MM,
    rules: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="The grades to judge and cut by; else the saved ones.")
    ] = None,
    faces: shared.FacesOption = None,
    mirror: shared.MirrorOption = "across",
    saw_csv: shared.SawCsvOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Plan the most valuable cross-cuts of saved results."""
    from woodlens.boards import each_board, judge, saw_for
    from woodlens.io import board_exports, refuse_overwriting

    refuse_overwriting([saw_csv], [results, cut_bill, rules])
    saved, loaded = shared.open_saved(results, rules, faces, mirror)
    saw = saw_for(shared.boards_among(saved), cut_bill, loaded, Allowances(kerf_mm, trim_mm, margin_mm))

    writers = [board_exports.saw_csv(saw_csv)] if saw_csv else []
    judged = each_board(lambda board: judge(board, loaded, saw), saved)
    shared.report_run(judged, len(saved), as_json=as_json, with_defects=False, writers=writers)
