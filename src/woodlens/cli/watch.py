from typing import Annotated

import typer

from woodlens.boards import KERF_MM, MARGIN_MM, TRIM_MM
from woodlens.cli import _boards as shared, _station as station
from woodlens.cli._console import log, print_json
from woodlens.core import needs_extra


def command(
    source: Annotated[str, typer.Argument(help="A folder, a video file, or a camera's number or URL.")],
    *,
    db: station.Db = None,
    keep_pictures: station.KeepPictures = None,
    lot: station.Lot = None,
    species: station.Species = None,
    size: station.Size = None,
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
    line: station.LineName = None,
    faces: shared.FacesOption = None,
    mirror: shared.MirrorOption = "across",
    patience: station.Patience = 10,
    move_to: station.MoveTo = None,
    mqtt: station.Mqtt = None,
    topic: station.Topic = None,
    expiry: station.Expiry = 60,
    once: Annotated[bool, typer.Option("--once", help="Stop when the folder's present files are done.")] = False,
    as_json: shared.JsonOption = False,
) -> None:
    """Inspect, store and publish boards as they come from a scanner or a camera."""
    from woodlens.boards import parse_face_names

    with needs_extra("station"):
        from woodlens.station import BoardRecord, Line, LineOptions, Setup, Store, delete_old_pictures, keeping_pictures

    setup = Setup(scale, width_mm, along, frames, model, min_score, rules, cut_bill, kerf_mm, trim_mm, margin_mm)
    options = LineOptions(
        name=line, labels=station.given_labels(lot, species, size), faces=parse_face_names(faces) if faces else (),
        mirror=mirror, patience_s=patience, move_to=move_to, mqtt=mqtt, topic=topic, expiry_s=expiry, once=once,
    )  # fmt: skip
    failures = 0

    def report(record: BoardRecord) -> None:
        nonlocal failures
        summary = record.summary
        failures += bool(summary.problem)
        if as_json:
            print_json(record.to_dict())
        if summary.problem:
            log(f"{summary.source}: {summary.problem} (board {summary.number}, not inspected)")
        elif not as_json:
            review = f"  review: {summary.review}" if summary.review else ""
            print(f"board {summary.number}  {summary.source}  {summary.grade_text}{review}", flush=True)

    with Store(db) as store:
        running = Line(source, store, setup, options)
        with station.until_signalled(running.stop), keeping_pictures(store, keep_pictures):
            has_ended = running.run(report)
        if has_ended and keep_pictures:
            # A short run would otherwise end before the first pass has.
            delete_old_pictures(store, keep_pictures)
        undone = running.left_undone() if has_ended else []
    for what in undone:
        log(f"{what} (the next run tries again)")
    if has_ended and (failures or undone):
        raise typer.Exit(1)
