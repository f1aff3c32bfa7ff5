"""One face of a board, as it comes from a folder or a stream."""

import hashlib
import time
from dataclasses import dataclass, field
from pathlib import Path
from stat import S_ISDIR
from typing import NamedTuple

from woodlens.boards import frames_in
from woodlens.core import Picture


class Stamp(NamedTuple):
    """It changes whenever a file, or a folder of frames, does."""

    size: int
    modified_ns: int


def stamp_of(path: Path) -> Stamp | None:
    """None if there is nothing there."""
    try:
        status = path.stat()
        parts = [frame.stat() for frame in frames_in(path)] if S_ISDIR(status.st_mode) else [status]
    except OSError:
        return None
    return Stamp(sum(part.st_size for part in parts), max(part.st_mtime_ns for part in parts)) if parts else None


def make_key(*parts: object) -> str:
    """Histories keep these, so what goes into a key must never change."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def file_number(path: Path) -> int | None:
    """What the file system knows a file by, under any name. None if it has no such number, or several names at once."""
    try:
        status = path.lstat()
    except OSError:
        return None
    return (status.st_ino or None) if status.st_nlink <= 1 or S_ISDIR(status.st_mode) else None


@dataclass(eq=False)
class Arrival:
    name: str
    # The same after a restart, and different for each board.
    key: str
    came_at: float
    # The scanner's own file or folder, and its state when it was found.
    original: Path | None = None
    stamp: Stamp | None = None
    # A key that renaming the file leaves as it is.
    rename_key: str | None = None
    # Of the file and its name. With all its bytes, it makes a key that touching the file leaves as it is.
    place_key: str | None = None
    # Or a board joined from a stream.
    pixels: Picture | None = None
    # What is already known to keep it from being inspected.
    problem: str | None = None
    # Whether it may be overwritten or lost while it waits, and the line's own copy if so.
    fleeting: bool = False
    copy: Path | None = None
    # It was given up on, half written, and the scanner may yet finish it.
    unfinished: bool = False
    # The key that it had then.
    resumes: str | None = None
    queued_at: float = field(default_factory=time.monotonic)

    @property
    def is_intact(self) -> bool:
        return self.original is not None and stamp_of(self.original) == self.stamp
