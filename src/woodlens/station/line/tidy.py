"""Moving a scanner's files out of the watched folder, which happens only on request and after they are stored."""

import shutil
from datetime import date
from pathlib import Path

from woodlens.io import describe_os_error
from woodlens.station.line.arrivals import Arrival
from woodlens.station.line.troubles import log
from woodlens.station.store.adding import Receipt

SET_ASIDE = "not-inspected"


def move_away(arrival: Arrival, receipt: Receipt, archive: Path, watched: Path) -> None:
    """Into a folder a day, under the board's number. One that was not inspected goes beside a note of the reason."""
    if arrival.original is None or arrival.original == watched or not arrival.is_intact:
        return
    folder = archive / (SET_ASIDE if receipt.problem else date.fromtimestamp(arrival.came_at).isoformat())
    target = folder / f"{receipt.number}-{arrival.name.replace('/', '-')}"
    if target.exists():
        target = target.with_name(f"{arrival.key[:8]}-{target.name}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if receipt.problem:
            Path(f"{target}.txt").write_text(f"{receipt.problem}\n", encoding="utf-8", errors="replace")
        shutil.move(arrival.original, target)
    except OSError as error:
        log.warning("%s: it is stored, but was not moved: %s", arrival.original, describe_os_error(error))
