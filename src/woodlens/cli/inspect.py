from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from woodlens.cli import _boards as shared
from woodlens.core.errors import UsageError
from woodlens.core.saw_defaults import KERF_MM, MARGIN_MM, TRIM_MM


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Pictures, or folders of them.")],
    *,
    scale: shared.ScaleOption = None,
    width_mm: shared.WidthOption = None,
    along: shared.AlongOption = None,
    frames: Annotated[
        bool, typer.Option("--frames", help="Each folder is the consecutive frames of one face.")
    ] = False,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="A detector of your own.")] = None,
    min_score: Annotated[float | None, typer.Option(help="The lowest score to report; the model has its own.")] = None,
    rules: shared.RulesOption = "appearance",
    faces: shared.FacesOption = None,
    mirror: shared.MirrorOption = shared.MirrorChoice.across,
    cut_bill: Annotated[Path | None, typer.Option(metavar="FILE", help="Also plan the cuts for these parts.")] = None,
    kerf_mm: shared.KerfOption = KERF_MM,
    trim_mm: shared.TrimOption = TRIM_MM,
    margin_mm: shared.MarginOption = MARGIN_MM,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write an annotated picture of each board.")] = None,
    as_json: shared.JsonOption = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the defects, a row each.")] = None,
    coco: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the defects as a COCO data set.")] = None,
    saw_csv: shared.SawCsvOption = None,
) -> None:
    """Find and measure the defects of boards, grade them, and plan their cuts."""
    from woodlens.boards.faces import pair_faces, parse_face_names
    from woodlens.boards.inspection import Inspector
    from woodlens.boards.sources import annotated_paths, board_sources
    from woodlens.core.board import Board
    from woodlens.io import board_exports
    from woodlens.io.files import refuse_overwriting

    if saw_csv and not cut_bill:
        raise UsageError("--saw-csv needs --cut-bill")
    inspector = Inspector(
        scale=scale, width_mm=width_mm, along=along.value if along else None, frames=frames,
        model=model, min_score=min_score, rules=rules,
        cut_bill=cut_bill, kerf_mm=kerf_mm, trim_mm=trim_mm, margin_mm=margin_mm,
    )  # fmt: skip
    sources, files = board_sources(paths, frames=frames)
    refuse_overwriting([csv, coco, saw_csv], [*files, model, rules, cut_bill])

    writers: list[shared.Writer] = [board_exports.defects_csv(csv)] if csv else []
    writers += [board_exports.coco_json(coco, inspector.detector.kinds)] if coco else []
    writers += [board_exports.saw_csv(saw_csv)] if saw_csv else []
    if out:
        from woodlens.boards.draw import draw
        from woodlens.io.images import write_picture

        targets = annotated_paths(sources, out)
        refuse_overwriting(targets.values(), files)
        writers.append(nullcontext(lambda board: write_picture(targets[board.source], draw(board))))

    results = inspector.scan_many(sources)
    if faces:
        results = pair_faces(results, parse_face_names(faces), mirror.value)
    judged = (inspector.judge(each) if isinstance(each, Board) else each for each in results)
    shared.report_run(judged, len(sources), as_json=as_json, with_defects=True, writers=writers)
