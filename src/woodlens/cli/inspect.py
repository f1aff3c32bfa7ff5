from collections.abc import Iterator
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from woodlens.boards import KERF_MM, MARGIN_MM, TRIM_MM
from woodlens.cli import _boards as shared, _station as station
from woodlens.cli._console import note_new_name
from woodlens.core import Board, InputError, UsageError, needs_extra


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Pictures, or folders of them.")],
    *,
    scale: shared.ScaleOption = None,
    width_mm: shared.WidthOption = None,
    along: shared.AlongOption = None,
    frames: shared.FramesOption = False,
    model: shared.ModelOption = None,
    min_score: shared.MinScoreOption = None,
    rules: shared.RulesOption = "appearance",
    cut_bill: shared.CutBillOption = None,
    kerf_mm: shared.KerfOption = KERF_MM,
    trim_mm: shared.TrimOption = TRIM_MM,
    margin_mm: shared.MarginOption = MARGIN_MM,
    faces: shared.FacesOption = None,
    mirror: shared.MirrorOption = "across",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write an annotated picture of each board.")] = None,
    as_json: shared.JsonOption = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the defects, a row each.")] = None,
    coco: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the defects as a COCO data set.")] = None,
    saw_csv: shared.SawCsvOption = None,
    db: Annotated[
        str | None, typer.Option(metavar="URL", help="Store the boards in a history: an SQLite file, or postgresql://")
    ] = None,
    lot: station.Lot = None,
    species: station.Species = None,
    size: station.Size = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Scan on the workers of this Dask scheduler.")
    ] = None,
) -> None:
    """Find and measure the defects of boards, grade them, and plan their cuts."""
    from woodlens.boards import (
        ANNOTATED,
        annotated_path,
        annotated_paths,
        board_sources,
        each_board,
        pair_faces,
        parse_face_names,
        with_nominal_size,
    )
    from woodlens.io import board_exports, refuse_overwriting, write_annotated
    from woodlens.station import Setup

    if saw_csv and not cut_bill:
        raise UsageError("--saw-csv needs --cut-bill")
    labels = station.given_labels(lot, species, size)
    if not db and (only_stored := [name for name in labels if name != "size"]):
        raise UsageError(f"--{only_stored[0]} is kept in the history, so it needs --db")
    setup = Setup(scale, width_mm, along, frames, model, min_score, rules, cut_bill, kerf_mm, trim_mm, margin_mm)
    inspector = setup.inspector
    sources, files = board_sources(paths, frames=frames)

    writers: list[shared.Writer] = [board_exports.defects_csv(csv)] if csv else []
    writers += [board_exports.coco_json(coco, inspector.detector.kinds)] if coco else []
    writers += [board_exports.saw_csv(saw_csv)] if saw_csv else []
    if out:
        from woodlens.boards import draw

        targets = annotated_paths(sources, out)

        def annotate(board: Board) -> None:
            wanted = annotated_path(targets[board.source], board)
            note_new_name(board.name, wanted, write_annotated(wanted, ANNOTATED, draw(board), board.source))

        writers.append(nullcontext(annotate))

    if cluster:
        from woodlens.station import scan_on_cluster

        results = scan_on_cluster(cluster, sources, setup, with_pictures=bool(out or db))
    else:
        results = inspector.scan_many(sources)
    if faces:
        results = pair_faces(results, parse_face_names(faces), mirror)
    with ExitStack() as stack:
        if db:
            with needs_extra("station"):
                from woodlens.station import Labels, Store, store_scans

            store = stack.enter_context(Store(db))
            files += [Path(store.name)] if store.is_sqlite else []
            stored = store_scans(store, results, setup, Labels(**labels))
            judged: Iterator[Board | InputError | None] = (
                each if isinstance(each, InputError) else each.board for each in stored
            )
        else:
            judged = each_board(lambda board: inspector.judge(with_nominal_size(board, size or "")), results)
        refuse_overwriting([csv, coco, saw_csv], [*files, model, rules, cut_bill])
        shared.report_run(
            filter(None, judged), len(sources), as_json=as_json, with_defects=True, writers=writers, is_stored=bool(db)
        )
