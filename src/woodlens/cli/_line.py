"""What `watch` and `serve` share: a line's options, and running until told to stop."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated, Any

import typer

from woodlens.cli import _boards as shared
from woodlens.cli._inspection import LabelOptions

if TYPE_CHECKING:
    from woodlens.station import LineOptions


def _option(metavar: str, text: str, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="The line", **more)


@dataclass(frozen=True, kw_only=True)
class WatchOptions:
    line: Annotated[str | None, _option("NAME", "The line's name; by default, the machine's and the source's.")] = None
    faces: shared.FacesOption = None
    mirror: shared.MirrorOption = shared.MirrorChoice.across
    patience: Annotated[float, _option("SECONDS", "How long to wait for a half-written file or a missing face.")] = 10
    move_to: Annotated[Path | None, _option("DIR", "Move each file here once its board is stored.")] = None
    mqtt: Annotated[
        str | None, _option("URL", "Publish each result to this broker: HOST[:PORT].", envvar="WOODLENS_MQTT")
    ] = None
    topic: Annotated[str | None, _option("NAME", "By default, woodlens/LINE/boards.")] = None
    expiry: Annotated[float, _option("SECONDS", "How long after its scan a result is still of use to a saw.")] = 60

    def for_line(self, labels: LabelOptions, *, once: bool = False) -> LineOptions:
        from woodlens.boards import parse_face_names
        from woodlens.station import LineOptions

        return LineOptions(
            name=self.line, labels=labels.given, faces=parse_face_names(self.faces) if self.faces else (),
            mirror=self.mirror.value, patience_s=self.patience, move_to=self.move_to, once=once,
            mqtt=self.mqtt, topic=self.topic, expiry_s=self.expiry,
        )  # fmt: skip


@contextmanager
def until_signalled(stop: Event) -> Iterator[None]:
    """Log to standard error, and let Ctrl-C or a service manager set `stop`. A second Ctrl-C interrupts."""
    import logging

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
