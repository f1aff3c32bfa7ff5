"""A folder that a scanner writes into.

A file is finished when it has stopped changing and the ordinary reader can decode it.
The scanner's files are only read, unless `--move-to` asks for them to be moved.
"""

import math
import os
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import watchfiles

from woodlens.boards import SCAN_SUFFIXES, frames_in, is_annotated, split_face_name
from woodlens.core import InputError, Picture, UsageError, ordered_map
from woodlens.io import describe_os_error, is_clutter, natural_key, read_photo
from woodlens.station.line.alarms import RETRY_S, Alarms, StoppedError
from woodlens.station.line.inbox import Arrival, Inbox, Intake, Stamp, file_number, make_key, stamp_of
from woodlens.station.line.sources.archive import Archive
from woodlens.station.setup import LineOptions
from woodlens.station.store.writing import Receipt

# A copy fills its file in whole blocks of at least this many bytes.
_BLOCK = 4096
_TICK_MS = 50
# How long a file, a folder of frames, and a file that ends in zeros must stay unchanged.
_SETTLE_S, _FRAMES_SETTLE_S, _ZEROS_SETTLE_S = 0.1, 1.0, 2.0
# Network shares report no changes, so the folder is also listed: this often, or less where that is slow.
_SWEEP_S, _SWEEP_SHARE = 0.5, 0.02
# A file that has not changed for this long counts as old.
_FRESH_S = 60
_BLANK = "the file ends in zeros where more of its picture belongs, so it is half written"


@dataclass
class _Pending:
    """A face whose file has been seen, and is not yet handed to the line."""

    stamp: Stamp
    came_at: float
    # Since when it has had that stamp, by this machine's clock.
    since: float
    # It came while the line was running, so it cannot be in the history.
    fresh: bool
    # It was there well before the line started, so nothing is writing it and it needs no trial decoding.
    old: bool
    next_check: float = 0


@dataclass(frozen=True)
class _GivenUp:
    """A half-written file, as it was when patience ran out."""

    key: str
    length: int
    checksum: int


class FolderSource:
    """With `frames`, each subfolder is one face."""

    def __init__(self, folder: Path, options: LineOptions, *, frames: bool) -> None:
        self.folder = folder.resolve()
        self.name = self.folder.name
        self._patience_s, self._frames, self._once = options.patience_s, frames, options.once
        self._face_names = options.faces
        self._move_to = options.move_to and options.move_to.resolve()
        if self._move_to and self.folder.is_relative_to(self._move_to):
            raise UsageError(f"{options.move_to}: it holds the watched folder: give --move-to a folder of its own")
        self.archive = Archive(self._move_to) if self._move_to else None
        self._inode: int | None = None
        self._inbox: Inbox | None = None
        self._taken: dict[str, Stamp] = {}
        self._pending: dict[str, _Pending] = {}
        self._given_up: dict[str, _GivenUp] = {}

    def feed(self, intake: Intake) -> None:
        alarms, inbox = intake.alarms, intake.inbox
        self._inbox = inbox
        recovered = {arrival.key: arrival for arrival in intake.recovered}
        self.wait_until_present(alarms)
        self._sweep(at_start=True)
        # The folder is listed again once watching has begun, to find the files that came in between.
        sweep_at = 0.0
        for changed in self._changes(alarms.stop):
            if away_s := self.wait_until_present(alarms):
                inbox.extend_patience(away_s)
                sweep_at = 0
            if not self._once and (started := time.monotonic()) >= sweep_at:
                self._sweep(at_start=False)
                sweep_at = started + max(_SWEEP_S, (time.monotonic() - started) / _SWEEP_SHARE)
            for name in changed:
                self._notice(name, stamp_of(self.folder / name))
            inbox.names_recur |= any(name in self._taken for name in self._pending)
            arrivals = list(self._ready())
            if recovered and (arrivals or not self._pending):
                arrivals = sorted([*recovered.values(), *arrivals], key=lambda arrival: arrival.came_at)
            self._hand_over(arrivals, recovered, intake)
            now = time.monotonic()
            oldest = min((each.since for each in self._pending.values()), default=now)
            inbox.held_back = len(self._pending) if now - oldest > RETRY_S else 0
            if self._once and not self._pending:
                inbox.complete_until = math.inf
                return
            inbox.complete_until = oldest
            if self.archive:
                self.archive.retry(alarms)

    def wait_until_present(self, alarms: Alarms) -> float:
        """Wait while the folder is away, with an alarm. Returns the seconds that it waited."""
        began, waited_s = time.monotonic(), 0.0
        while absence := self._absence():
            alarms.begin("folder", f"{self.folder}: {absence}: waiting for it")
            if self._once and waited_s > self._patience_s:
                raise InputError(self.folder, f"{absence}: run the line again when it is back")
            if alarms.stop.wait(RETRY_S):
                raise StoppedError
            waited_s = time.monotonic() - began
        alarms.end("folder")
        return waited_s

    def move_away(self, faces: Sequence[Arrival], receipt: Receipt, alarms: Alarms) -> None:
        """With `--move-to`, move a stored board's files."""
        # The scanner may yet finish a half-written file, and the board then needs all its faces.
        if self.archive is None or (receipt.problem and not all(map(_is_whole, faces))):
            return
        for face in (face for face in faces if face.original != self.folder):
            if "folder" in alarms or (not face.is_intact and self._absence()):
                self.archive.unmoved.append((face, receipt))
            else:
                self.archive.move(face, receipt, alarms)

    def _absence(self) -> str | None:
        """Why the folder cannot be used now. A share that is not mounted leaves an empty folder in its place."""
        try:
            inode = self.folder.stat().st_ino
            with os.scandir(self.folder) as entries:
                is_empty = next(entries, None) is None
        except FileNotFoundError:
            return "the folder is gone"
        except OSError as error:
            return f"the folder cannot be read ({describe_os_error(error)})"
        still_there = self._inbox.backlog if self._inbox and self.archive else len(self._taken)
        # One is allowed for: a scanner that reuses a name may delete its file before it writes the next.
        lost_files = len(self._pending) + still_there > 1
        if is_empty and (lost_files or self._inode not in (None, inode)) and not os.path.ismount(self.folder):
            return "the folder has turned empty, as when its share is not mounted"
        self._inode = inode
        return None

    def _hand_over(self, arrivals: list[Arrival], recovered: dict[str, Arrival], intake: Intake) -> None:
        # If the spool has a copy of a file from an earlier run, the copy is used.
        for arrival in arrivals:
            if arrival.original and (copied := recovered.get(arrival.key)):
                copied.original, copied.stamp = arrival.original, arrival.stamp
        arrivals = [each for each in arrivals if recovered.get(each.key, each) is each]
        unstored = set(intake.unstored([each for each in arrivals if not each.volatile]))
        for arrival in arrivals:
            recovered.pop(arrival.key, None)
            if arrival.volatile or arrival in unstored:
                arrival.queued_at = time.monotonic()
                intake.inbox.put(arrival)

    def _changes(self, stop: Event) -> Iterator[set[str]]:
        """The names that the system says have changed, many times a second even if there are none."""
        while not stop.is_set():
            if not self._once:
                # Watching fails if the folder is gone or a name is not Unicode. `_sweep` finds what is missed.
                with suppress(OSError, RuntimeError):
                    for changes in watchfiles.watch(
                        self.folder, watch_filter=None, stop_event=stop, ignore_permission_denied=True,
                        debounce=_TICK_MS, step=_TICK_MS // 2, rust_timeout=_TICK_MS, yield_on_timeout=True,
                    ):  # fmt: skip
                        yield set(self._names(Path(path) for _, path in changes))
            yield set()
            stop.wait(_TICK_MS / 1000 if self._once else RETRY_S)

    def _names(self, files: Iterable[Path]) -> Iterator[str]:
        """The faces that files belong to, by their paths within the folder."""
        for file in files:
            if file.suffix.lower() in SCAN_SUFFIXES and not is_annotated(file):
                inner = file.relative_to(self.folder)
                if not any(map(is_clutter, (inner, *inner.parents))) and self._move_to not in file.parents:
                    yield (inner.parent if self._frames else inner).as_posix()

    def _sweep(self, *, at_start: bool) -> None:
        gone = set(self._taken)
        for parent, subfolders, files in os.walk(self.folder):
            place = Path(parent)
            subfolders[:] = [
                name for name in subfolders if not is_clutter(Path(name)) and place / name != self._move_to
            ]
            prefix = "" if place == self.folder else f"{place.relative_to(self.folder).as_posix()}/"
            # Most files were taken long ago, so their names need not be checked again.
            old = {prefix + file for file in files if prefix + file in self._taken}
            for name in old.union(self._names(place / file for file in files if prefix + file not in old)):
                gone.discard(name)
                self._notice(name, stamp_of(self.folder / name), at_start=at_start)
        for name in gone:
            self._notice(name, None)

    def _notice(self, name: str, stamp: Stamp | None, *, at_start: bool = False) -> None:
        pending = self._pending.get(name)
        if stamp is None:
            for known in (self._taken, self._pending, self._given_up):
                known.pop(name, None)
        elif stamp != (pending.stamp if pending else self._taken.get(name)):
            now, came_at = time.time(), stamp.modified_ns / 1e9
            # A file that was moved or copied here may keep an older time of writing.
            with suppress(OSError):
                came_at = max(came_at, (self.folder / name).stat().st_ctime)
            is_recent = now - came_at < _FRESH_S
            fresh, old = is_recent and not at_start, at_start and not is_recent
            self._pending[name] = _Pending(stamp, min(came_at, now), time.monotonic(), fresh, old)

    def _ready(self) -> Iterator[Arrival]:
        """The finished faces, in the order that they came. An unfinished one holds back those after it."""
        now = time.monotonic()
        names = sorted(self._pending, key=lambda name: (self._pending[name].came_at, natural_key(name)))
        newest = {self._camera(name): name for name in names} if self._frames else {}

        def is_due(name: str) -> bool:
            pending = self._pending[name]
            return now - pending.since >= self._settle_s(name, newest) and now >= pending.next_check

        due = list(takewhile(is_due, names))
        for name, (samples, unfilled, finished) in zip(due, ordered_map(self._check, due), strict=True):
            pending, path = self._pending[name], self.folder / name
            if (stamp := stamp_of(path)) != pending.stamp:
                self._notice(name, stamp)
                continue
            quiet_s = now - pending.since
            needs_rest = any(map(_ends_in_zeros, samples)) and quiet_s < _ZEROS_SETTLE_S
            if quiet_s < self._patience_s and (needs_rest or not finished):
                pending.next_check = now + RETRY_S
                return
            self._taken[name] = self._pending.pop(name).stamp
            state = (*pending.stamp, zlib.crc32(b"".join(samples)))
            key, number = make_key(str(path), *state), file_number(path)
            yield Arrival(
                self.name if path == self.folder else name,
                key,
                pending.came_at,
                path,
                pending.stamp,
                rename_key=make_key(number, *state) if number else None,
                place_key=make_key(number, str(path)) if number else None,
                problem=_BLANK if unfilled else None,
                volatile=pending.fresh,
                unfinished=not finished,
                resumes=self._resumed(name, key, finished=finished),
            )

    def _check(self, name: str) -> tuple[list[bytes], bool, bool]:
        """A sample of each of a face's files, whether any has unfilled space, and whether all are finished."""
        path = self.folder / name
        try:
            samples = {file: _sample(file) for file in (frames_in(path) if self._frames else [path])}
        except OSError:
            # Windows keeps others out of a file that is being written.
            return [], False, False
        unfilled = any(has_unfilled_space(file) for file, sample in samples.items() if _ends_in_zeros(sample))
        finished = not unfilled and (self._pending[name].old or all(map(can_decode, samples)))
        return list(samples.values()), unfilled, finished

    def _settle_s(self, name: str, newest: dict[int | None, str]) -> float:
        """A folder of frames is known to be whole only when its camera begins the next, or after a long silence."""
        if not self._frames:
            return _SETTLE_S
        return self._patience_s if name == newest[self._camera(name)] else min(_FRAMES_SETTLE_S, self._patience_s)

    def _camera(self, name: str) -> int | None:
        named = split_face_name(name, self._face_names) if self._face_names else None
        return named[1] if named else None

    def _resumed(self, name: str, key: str, *, finished: bool) -> str | None:
        """The key of the half-written file that this one carries on from, if it does."""
        earlier = self._given_up.pop(name, None)
        if finished and earlier is None:
            return None
        written = _written_part(self.folder / name)
        if not finished:
            self._given_up[name] = _GivenUp(key, len(written), zlib.crc32(written))
        return earlier.key if earlier and zlib.crc32(written[: earlier.length]) == earlier.checksum else None


def can_decode(path: Path) -> bool:
    return _decode(path) is not None


def has_unfilled_space(path: Path) -> bool:
    """For a file that ends in zeros: whether they stand for a part of the picture that is not yet written.

    A copy to a share takes its full size first. Some formats then decode without an error, as a shorter board.
    """
    written = _written_part(path)
    with suppress(OSError), TemporaryDirectory(prefix="woodlens-") as folder:
        # The zeros are only padding if the picture decodes without them. A few may be part of the format.
        (trimmed := Path(folder, path.name)).write_bytes(written + bytes(8))
        if can_decode(trimmed):
            return False
    if len(written) % _BLOCK == 0 or (pixels := _decode(path)) is None:
        return True
    # Unfilled space blackens one side of the picture. A black belt is on several sides of the board.
    return sum(not side.any() for side in (pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1])) < 2


def _written_part(path: Path) -> bytes:
    """A file's bytes, without the zeros at its end."""
    try:
        return path.read_bytes().rstrip(b"\0")
    except OSError:
        return b""


def _is_whole(face: Arrival) -> bool:
    return not face.unfinished and (face.original is None or face.original.is_dir() or can_decode(face.original))


def _decode(path: Path) -> Picture | None:
    try:
        return read_photo(path, least_side=128, as_stored=True).pixels
    except Exception:  # A decoder may raise anything on a damaged file. Inspecting the file reports the cause.
        return None


def _ends_in_zeros(sample: bytes) -> bool:
    return sample.endswith(bytes(_BLOCK))


def _sample(path: Path) -> bytes:
    """A block from the middle and one from the end, which tell apart files of one name, size and time."""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(size // 2)
        middle = file.read(_BLOCK)
        file.seek(max(size - _BLOCK, 0))
        return middle + file.read(_BLOCK)
