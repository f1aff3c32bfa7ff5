"""What the commands that use the station share: their options, and running until a signal stops them."""

import logging
import math
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import Annotated, Any

import typer

from woodlens.core import UsageError


def _line_option(metavar: str, text: str, envvar: str | None = None) -> Any:
    return typer.Option(metavar=metavar, help=text, envvar=envvar, rich_help_panel="The line")


_DB_HELP = "The history: an SQLite file or postgresql://USER@HOST/NAME. By default, in your data folder."
Db = Annotated[str | None, typer.Option(metavar="URL", envvar="WOODLENS_DB", help=_DB_HELP)]
Lot = Annotated[str | None, typer.Option(help="The lot, to store with each board.")]
Species = Annotated[str | None, typer.Option(help="The species, to store with each board.")]
Size = Annotated[str | None, typer.Option(help="The nominal size, such as 150x25x4800, to check the width by.")]
LineName = Annotated[str | None, _line_option("NAME", "The line's name; by default, the machine's and the source's.")]
Patience = Annotated[float, _line_option("SECONDS", "How long to wait for a half-written file or a missing face.")]
MoveTo = Annotated[Path | None, _line_option("DIR", "Move each file here once its board is stored.")]
Mqtt = Annotated[str | None, _line_option("URL", "Publish each result to this broker: HOST[:PORT].", "WOODLENS_MQTT")]
Topic = Annotated[str | None, _line_option("NAME", "By default, woodlens/LINE/boards.")]
Expiry = Annotated[float, _line_option("SECONDS", "How long after its scan a result is still of use to a saw.")]


def _days(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise UsageError(f"--keep-pictures is {value:g}: give days, above 0")
    return value


_KEEP_HELP = "Delete the pictures of older boards, unless they were reviewed or need to be. Every result is kept."
KeepPictures = Annotated[float | None, typer.Option(metavar="DAYS", help=_KEEP_HELP, callback=_days)]


def given_labels(lot: str | None, species: str | None, size: str | None) -> dict[str, str]:
    return {name: text for name, text in (("lot", lot), ("species", species), ("size", size)) if text is not None}


@contextmanager
def until_signalled(stop: Event) -> Iterator[None]:
    """Log to standard error, and let Ctrl-C or a service manager set `stop`. A second Ctrl-C interrupts."""

    def ask_to_stop(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    log, handler = logging.getLogger("woodlens"), logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    earlier = {number: signal.signal(number, ask_to_stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        log.removeHandler(handler)
        for number, action in earlier.items():
            signal.signal(number, action)
