import os
from pathlib import Path
from threading import Event
from typing import Annotated

import typer

from woodlens.boards import KERF_MM, MARGIN_MM, TRIM_MM
from woodlens.cli import _boards as shared, _station as station
from woodlens.cli._console import log
from woodlens.core import UsageError, needs_extra


def command(
    *,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Beyond loopback, set WOODLENS_PASSWORD.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Another name by which browsers reach this station.")
    ] = None,
    certificate: Annotated[Path | None, typer.Option(metavar="FILE", help="Serve HTTPS: a PEM key and chain.")] = None,
    max_upload_mb: Annotated[int, typer.Option(min=1, help="The most that one upload may hold.")] = 200,
    models: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The models to identify with. By default, in your data folder.")
    ] = None,
    db: station.Db = None,
    keep_pictures: station.KeepPictures = None,
    source: Annotated[
        str | None, typer.Option("--watch", metavar="SOURCE", help="Also run a line, as `woodlens watch` does.")
    ] = None,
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
) -> None:
    """Start the station's web app: inspect, follow the line, search, review, report and identify."""
    from woodlens.boards import parse_face_names

    with needs_extra("station"):
        from woodlens.station import (
            Access,
            Labels,
            Line,
            LineOptions,
            Setup,
            Station,
            Store,
            create_app,
            home,
            keeping_pictures,
            serving,
        )

    options = LineOptions(
        name=line, labels=station.given_labels(lot, species, size), faces=parse_face_names(faces) if faces else (),
        mirror=mirror, patience_s=patience, move_to=move_to, mqtt=mqtt, topic=topic, expiry_s=expiry,
    )  # fmt: skip
    if source is None and options != LineOptions(labels=options.labels, mqtt=os.environ.get("WOODLENS_MQTT") or None):
        raise UsageError("a line's options need a line: add --watch SOURCE")
    if models and not models.is_dir():
        raise UsageError(f"{models}: no such folder of models")
    access = Access(host, os.environ.get("WOODLENS_PASSWORD"), tuple(allow_host or ()), max_upload_mb)
    setup = Setup(scale, width_mm, along, frames, model, min_score, rules, cut_bill, kerf_mm, trim_mm, margin_mm)
    with Store(db) as store:
        running = None if source is None else Line(source, store, setup, options, may_be_away=True)
        own = Station(
            store, setup, models or home() / "models", Labels(**options.labels),
            line=running.name if running else None, faces=options.faces, mirror=mirror,
            keep_pictures_days=keep_pictures,
        )  # fmt: skip
        stop = running.stop if running else Event()
        with (
            station.until_signalled(stop),
            serving(create_app(own, access), host, port, certificate) as address,
            keeping_pictures(store, keep_pictures),
        ):
            log(f"The station is at {address}\nIts history is {store.name}\nCtrl-C stops it.")
            if running and running.run():
                log(f"line {running.name} has come to the end of its video")
                stop.clear()
            # In short waits, since Windows delivers no Ctrl-C during one.
            while not stop.wait(0.2):
                pass
