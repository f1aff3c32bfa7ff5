"""The boards that have arrived and are not yet stored: in order, with their faces paired, and with safe copies."""

import hashlib
import json
import math
import shutil
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from stat import S_ISDIR
from threading import Condition, Lock
from typing import NamedTuple

from woodlens.boards import frames_in, split_face_name
from woodlens.core import Picture
from woodlens.io import describe_os_error, encode_picture, sync_to_disk
from woodlens.station.line.alarms import Alarms

# A board is copied to the spool once it has waited this long. Most are stored sooner.
COPY_AFTER_S = 0.2
_BURST = 16
_MOST_UNFINISHED = 1000
_MOST_BYTES_HELD = 500_000_000
_DROPPED = "there was no room to keep it, on disk or in memory: free some space, and scan it again"
_NOTE, _RUNNING = "arrival.json", "running"
_NOTED = ("name", "came_at", "rename_key", "place_key", "problem", "unfinished", "resumes")


class Stamp(NamedTuple):
    """The size and time of a file, or of a folder of frames. It changes whenever they are written to."""

    size: int
    modified_ns: int


@dataclass(eq=False)
class Arrival:
    """One face of a board, as a source delivers it."""

    name: str
    # It identifies the face in the history, and stays the same after a restart.
    key: str
    came_at: float
    # The scanner's own file or folder, and its state when it was found.
    original: Path | None = None
    stamp: Stamp | None = None
    # A key that renaming the file leaves as it is.
    rename_key: str | None = None
    # It identifies the file and its path. With the file's hash, it makes a key that ignores the file's time.
    place_key: str | None = None
    # The picture itself, for a board that was joined from a camera's frames.
    pixels: Picture | None = None
    # What is already known to keep it from being inspected.
    problem: str | None = None
    # Whether it may be overwritten or lost while it waits, and the line's own copy if so.
    volatile: bool = False
    copy: Path | None = None
    # The file was still half written when patience ran out. The scanner may yet finish it.
    unfinished: bool = False
    # For a file that was finished late, the key that it had while it was half written.
    resumes: str | None = None
    queued_at: float = field(default_factory=time.monotonic)

    @property
    def is_intact(self) -> bool:
        return self.original is not None and stamp_of(self.original) == self.stamp


@dataclass(eq=False)
class WaitingBoard:
    """The faces of one board that have arrived."""

    # Each face is under its index in `--faces`.
    faces: dict[int, Arrival]
    # What its faces' names have in common, while more are awaited.
    pattern: str | None = None
    problem: str | None = None
    # How long the source could deliver nothing while it waited for a face.
    outage_s: float = 0

    @property
    def arrivals(self) -> list[Arrival]:
        return [self.faces[index] for index in sorted(self.faces)]


class Spool:
    """Copies on disk of waiting boards. A camera's pictures exist nowhere else, and a scanner may overwrite a file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def keep(self, arrival: Arrival) -> None:
        """Set the arrival's `copy`, unless its file has changed already. Raises OSError on a full disk."""
        place = self.folder / arrival.key
        copy = place / f"picture{arrival.original.suffix if arrival.original else '.png'}"
        try:
            place.mkdir(exist_ok=True)
            if arrival.pixels is not None:
                copy.write_bytes(encode_picture(arrival.pixels, copy.suffix))
            elif arrival.original and arrival.is_intact:
                arrival.original.copy(copy)
            if arrival.pixels is not None or arrival.is_intact:
                note = {name: getattr(arrival, name) for name in _NOTED}
                # Written last: without it, the copy counts as unfinished.
                sync_to_disk(copy)
                (place / _NOTE).write_text(json.dumps(note | {"copy": copy.name}), encoding="ascii")
                sync_to_disk(place)
                arrival.copy, arrival.pixels = copy, None
        finally:
            if arrival.copy is None:
                self.discard(arrival.key)

    def note_running(self) -> None:
        with suppress(OSError):
            (self.folder / _RUNNING).touch()

    def last_running(self) -> float:
        """When the line that uses this spool last said that it ran. A kill leaves no other record of its time."""
        return file.stat().st_mtime if (file := self.folder / _RUNNING).exists() else 0

    def discard(self, key: str) -> None:
        shutil.rmtree(self.folder / key, ignore_errors=True)

    def recover(self) -> list[Arrival]:
        """What an earlier run left, oldest first."""
        arrivals = []
        for place in filter(Path.is_dir, self.folder.iterdir()):
            try:
                note = json.loads((place / _NOTE).read_bytes())
            except FileNotFoundError, ValueError:
                self.discard(place.name)
            else:
                arrivals.append(Arrival(key=place.name, **note | {"copy": place / note["copy"]}))
        return sorted(arrivals, key=lambda arrival: arrival.came_at)


class Inbox:
    """A source puts faces in, and the line takes boards out, each from its own thread."""

    def __init__(self, spool: Spool, alarms: Alarms, *, face_names: Sequence[str], patience_s: float) -> None:
        self._spool, self._alarms = spool, alarms
        self._face_names, self._patience_s = face_names, patience_s
        self._changed = Condition()
        self._boards: deque[WaitingBoard] = deque()
        self._incomplete: dict[str, WaitingBoard] = {}
        # Boards that have all their faces, under the key of each face that was half written.
        self._unfinished: dict[str, WaitingBoard] = {}
        self._uncopied: dict[Arrival, None] = {}
        self._copying = Lock()
        self.backlog = 0
        # The faces that the source has seen and not yet put in, as behind a half-written file.
        self.held_back = 0
        # The source has put in all that came before this time. A face that it still holds back is not missing.
        self.complete_until = 0.0
        # The scanner has been seen to write over a file.
        self.names_recur = False

    @property
    def waiting(self) -> int:
        """All the boards that have come and are not yet stored."""
        with self._changed:
            awaited = sum(len(self._face_names) - len(board.faces) for board in self._incomplete.values())
            return self.backlog + math.ceil(max(self.held_back - awaited, 0) / (len(self._face_names) or 1))

    def extend_patience(self, seconds: float) -> None:
        """Time in which the source could deliver nothing does not count against a missing face."""
        with self._changed:
            for board in self._incomplete.values():
                board.outage_s += seconds

    def put(self, arrival: Arrival) -> None:
        with self._changed:
            if arrival.pixels is not None and self._bytes_held() > _MOST_BYTES_HELD:
                arrival.pixels, arrival.problem = None, _DROPPED
            elif arrival.volatile:
                self._uncopied[arrival] = None
            self._pair(arrival)
            self._changed.notify_all()

    def take(self, wait_s: float = 0) -> WaitingBoard | None:
        """The oldest board, once it has all its faces or has waited long enough. Later boards wait behind it."""
        with self._changed:
            if not self._changed.wait_for(self._has_ready, wait_s):
                return None
            board = self._boards.popleft()
            self._close(board)
            return board

    def done(self, board: WaitingBoard) -> None:
        with self._copying, self._changed:
            for arrival in board.arrivals:
                self._uncopied.pop(arrival, None)
                if arrival.copy:
                    self._spool.discard(arrival.key)
            self.backlog -= 1

    def copy_waiting(self, longer_than_s: float = COPY_AFTER_S) -> None:
        with self._changed:
            # In a burst of files that are not being overwritten, copying them would only slow the line down.
            is_burst = len(self._uncopied) > _BURST and not self.names_recur and "history" not in self._alarms
            waiting = (each for each in self._uncopied if not (is_burst and each.original))
            due = [each for each in waiting if time.monotonic() - each.queued_at >= longer_than_s]
        for arrival in due:
            with self._copying:
                if arrival not in self._uncopied:
                    continue
                try:
                    self._spool.keep(arrival)
                except OSError as error:
                    if arrival.pixels is not None or arrival.is_intact:
                        cause = f"{self._spool.folder}: {describe_os_error(error)}"
                        self._alarms.begin("spool", f"{cause}: boards that wait have no safe copy")
                        return
                self._alarms.end("spool")
                with self._changed:
                    del self._uncopied[arrival]

    def _bytes_held(self) -> int:
        return sum(pixels.nbytes for each in self._uncopied if (pixels := each.pixels) is not None)

    def _pair(self, arrival: Arrival) -> None:
        names = self._face_names
        named = split_face_name(arrival.name, names) if names else None
        if named is None:
            problem = f"its name has none of the faces' names ({', '.join(names)})" if names else None
            self._append(WaitingBoard({0: arrival}, problem=problem))
            return
        pattern, index = named
        if earlier := self._unfinished.pop(arrival.resumes or "", None):
            # The spool's copies go with the earlier board, so its other faces are read from their files again.
            faces = {place: replace(face, copy=None) for place, face in earlier.faces.items()}
            self._remember(self._append(WaitingBoard(faces | {index: arrival})))
            return
        board = self._incomplete.get(pattern)
        # If the board has this face already, the scanner has reused the name for the next board.
        if board and (index in board.faces or self._is_overdue(board) or self._is_another_board(board, arrival)):
            self._close(board)
        if pattern not in self._incomplete:
            self._incomplete[pattern] = self._append(WaitingBoard({}, pattern))
        board = self._incomplete[pattern]
        board.faces[index] = arrival
        if len(board.faces) == len(names):
            self._close(board)
            self._remember(board)

    def _remember(self, board: WaitingBoard) -> None:
        self._unfinished |= {face.key: board for face in board.arrivals if face.unfinished}
        while len(self._unfinished) > _MOST_UNFINISHED:
            del self._unfinished[next(iter(self._unfinished))]

    def _is_another_board(self, board: WaitingBoard, arrival: Arrival) -> bool:
        is_far = any(_apart_s(face, arrival) > self._patience_s + board.outage_s for face in board.arrivals)
        return is_far or _is_written_over(board, arrival)

    def _append(self, board: WaitingBoard) -> WaitingBoard:
        self._boards.append(board)
        self.backlog += 1
        return board

    def _close(self, board: WaitingBoard) -> None:
        if board.pattern is not None:
            del self._incomplete[board.pattern]
            board.pattern = None
            if missing := [name for index, name in enumerate(self._face_names) if index not in board.faces]:
                board.problem = f"its {' and '.join(missing)} face did not come within {self._patience_s:g} s"

    def _is_overdue(self, board: WaitingBoard) -> bool:
        waited_s = self.complete_until - min(face.queued_at for face in board.faces.values())
        return waited_s > self._patience_s + board.outage_s

    def _has_ready(self) -> bool:
        return bool(self._boards) and (self._boards[0].pattern is None or self._is_overdue(self._boards[0]))


@dataclass(frozen=True)
class Intake:
    """The parts of the line that a source uses."""

    inbox: Inbox
    alarms: Alarms
    # It returns the arrivals that the history lacks. It waits while the history is away.
    unstored: Callable[[Sequence[Arrival]], list[Arrival]]
    # What an earlier run had copied and not yet stored.
    recovered: list[Arrival]


def stamp_of(path: Path) -> Stamp | None:
    """Return None if there is nothing at that path."""
    try:
        status = path.stat()
        parts = [frame.stat() for frame in frames_in(path)] if S_ISDIR(status.st_mode) else [status]
    except OSError:
        return None
    return Stamp(sum(part.st_size for part in parts), max(part.st_mtime_ns for part in parts)) if parts else None


def make_key(*parts: object) -> str:
    """Histories store these keys, so what goes into a key must never change."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def file_number(path: Path) -> int | None:
    """The inode number, which survives renaming. It is None if there is none, or if the file has hard links."""
    try:
        status = path.lstat()
    except OSError:
        return None
    return (status.st_ino or None) if status.st_nlink <= 1 or S_ISDIR(status.st_mode) else None


def _apart_s(one: Arrival, other: Arrival) -> float:
    """The smaller gap, of arrival or of writing: copying delays the first, and a wrong clock shifts the second."""
    apart_s = abs(one.came_at - other.came_at)
    if one.stamp and other.stamp:
        return min(apart_s, abs(one.stamp.modified_ns - other.stamp.modified_ns) / 1e9)
    return apart_s


def _is_written_over(board: WaitingBoard, partner: Arrival) -> bool:
    """Whether a waiting face's name was reused no later than its supposed partner was written."""
    stamps = [(face.stamp, stamp_of(face.original)) for face in board.arrivals if face.original]
    written_ns = partner.stamp.modified_ns if partner.stamp else 0
    return any(now and now != then and now.modified_ns <= written_ns for then, now in stamps)
