import os
from pathlib import Path
from threading import Event
from typing import Annotated

import typer

from woodlens.cli._console import log
from woodlens.cli._groups import with_option_groups
from woodlens.cli._inspection import BoardOptions, DbOption, LabelOptions
from woodlens.cli._line import WatchOptions, until_signalled
from woodlens.core import UsageError, needs_extra


@with_option_groups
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
    db: DbOption = None,
    source: Annotated[
        str | None, typer.Option("--watch", metavar="SOURCE", help="Also run a line, as `woodlens watch` does.")
    ] = None,
    labels: LabelOptions,
    board: BoardOptions,
    watch: WatchOptions,
) -> None:
    """Start the station's web app: inspect, follow the line, search, review, report and identify."""
    with needs_extra("station"):
        from woodlens.station import Access, Labels, Line, Setup, Station, Store, create_app, home, serving

    if source is None and watch != WatchOptions(mqtt=os.environ.get("WOODLENS_MQTT") or None):
        raise UsageError("a line's options need a line: add --watch SOURCE")
    if models and not models.is_dir():
        raise UsageError(f"{models}: no such folder of models")
    access = Access(host, os.environ.get("WOODLENS_PASSWORD"), tuple(allow_host or ()), max_upload_mb)
    setup = Setup(**board.settings)
    with Store(db) as store:
        line = None if source is None else Line(source, store, setup, watch.for_line(labels))
        app = create_app(Station(store, setup, models or home() / "models", Labels(**labels.given)), access)
        stop = line.stop if line else Event()
        with until_signalled(stop), serving(app, host, port, certificate) as address:
            log(f"The station is at {address}\nIts history is {store.name}\nCtrl-C stops it.")
            if line and line.run():
                log(f"line {line.name} has come to the end of its video")
                stop.clear()
            # In short waits, since Windows delivers no Ctrl-C during one.
            while not stop.wait(0.2):
                pass
