"""`--move-to`: moving the files of stored boards out of the watched folder."""

import time
from collections import deque
from datetime import date
from pathlib import Path
from threading import Lock

from woodlens.io import describe_os_error, move_whole, replacing
from woodlens.station.line.alarms import Alarms
from woodlens.station.line.inbox import Arrival
from woodlens.station.store.writing import Receipt

_SET_ASIDE = "not-inspected"
_RETRY_S = 2
# The folder is not watched while these are moved.
_RETRIED_AT_ONCE = 5


class Archive:
    """A file that cannot be moved stays where it is, and is tried again."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.unmoved: deque[tuple[Arrival, Receipt]] = deque()
        self._moving, self._retry_at = Lock(), 0.0

    def move(self, face: Arrival, receipt: Receipt, alarms: Alarms) -> None:
        """Move a file to a folder for the day, under its board's number."""
        if face.original is None or not face.is_intact:
            return
        folder = self.folder / (_SET_ASIDE if receipt.problem else date.fromtimestamp(face.came_at).isoformat())
        target = folder / f"{receipt.number}-{face.name.replace('/', '-')}"
        with self._moving:
            try:
                if target.exists():
                    target = target.with_name(f"{face.key[:8]}-{target.name}")
                folder.mkdir(parents=True, exist_ok=True)
                if receipt.problem:
                    with replacing(f"{target}.txt") as note:
                        note.write_text(f"{receipt.problem}\n", encoding="utf-8", errors="replace")
                move_whole(face.original, target)
            except OSError as error:
                cause = f"{face.name} cannot be moved to {self.folder} ({describe_os_error(error)})"
                alarms.begin("archive", f"{cause}: its board is stored, and the file stays where it is")
                self.unmoved.append((face, receipt))
                self._retry_at = time.monotonic() + _RETRY_S

    def retry(self, alarms: Alarms) -> None:
        for _ in range(min(len(self.unmoved), _RETRIED_AT_ONCE)):
            if time.monotonic() >= self._retry_at:
                self.move(*self.unmoved.popleft(), alarms)
        with self._moving:
            if not self.unmoved:
                alarms.end("archive")
