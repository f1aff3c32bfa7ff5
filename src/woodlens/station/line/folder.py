"""A folder that a scanner writes into. Its files are only ever read."""

import math
import os
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

import watchfiles

from woodlens.boards import SCAN_SUFFIXES, frames_in, is_annotated, split_face_name
from woodlens.core import UsageError
from woodlens.io import is_clutter, natural_key
from woodlens.station.line.arrivals import Arrival, Stamp, file_number, make_key, stamp_of
from woodlens.station.line.finished import BLOCK, can_decode, has_unfilled_space, written_part
from woodlens.station.line.options import LineOptions
from woodlens.station.line.source import Intake
from woodlens.station.line.troubles import RETRY_S

_TICK_MS = 50
# How long a file, a folder of frames, and a file that ends in zeros must stay unchanged.
_SETTLE_S, _FRAMES_SETTLE_S, _ZEROS_SETTLE_S = 0.1, 1.0, 2.0
# Network shares report no changes, so the folder is also listed: this often, or less where that is slow.
_SWEEP_S, _SWEEP_SHARE = 0.5, 0.02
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
        self._skip = options.move_to and options.move_to.resolve()
        if self._skip and self.folder.is_relative_to(self._skip):
            raise UsageError(f"{options.move_to}: it holds the watched folder: give --move-to a folder of its own")
        self._taken: dict[str, Stamp] = {}
        self._pending: dict[str, _Pending] = {}
        self._given_up: dict[str, _GivenUp] = {}

    def feed(self, intake: Intake) -> None:
        stop, recovered = intake.troubles.stop, {arrival.key: arrival for arrival in intake.recovered}
        self._sweep(at_start=True)
        # Once more as soon as changes are reported, for what came in between.
        sweep_at = 0.0
        for changed in self._changes(stop):
            if not self.folder.is_dir():
                intake.troubles.begin("folder", f"{self.folder}: the folder is gone: waiting for it")
                continue
            intake.troubles.end("folder")
            if not self._once and (started := time.monotonic()) >= sweep_at:
                self._sweep(at_start=False)
                sweep_at = started + max(_SWEEP_S, (time.monotonic() - started) / _SWEEP_SHARE)
            for name in changed:
                self._notice(name, stamp_of(self.folder / name))
            intake.inbox.names_recur |= any(name in self._taken for name in self._pending)
            arrivals = list(self._ready())
            if recovered and (arrivals or not self._pending):
                arrivals = sorted([*recovered.values(), *arrivals], key=lambda arrival: arrival.came_at)
            self._hand_over(arrivals, recovered, intake)
            if self._once and not self._pending:
                intake.inbox.complete_until = math.inf
                return
            intake.inbox.complete_until = min((each.since for each in self._pending.values()), default=time.monotonic())

    def _hand_over(self, arrivals: list[Arrival], recovered: dict[str, Arrival], intake: Intake) -> None:
        # A file that the spool also has goes by its copy.
        for arrival in arrivals:
            if arrival.original and (copied := recovered.get(arrival.key)):
                copied.original, copied.stamp = arrival.original, arrival.stamp
        arrivals = [each for each in arrivals if recovered.get(each.key, each) is each]
        unstored = set(intake.unstored([each for each in arrivals if not each.fleeting]))
        for arrival in arrivals:
            recovered.pop(arrival.key, None)
            if arrival.fleeting or arrival in unstored:
                arrival.queued_at = time.monotonic()
                intake.inbox.put(arrival)

    def _changes(self, stop: Event) -> Iterator[set[str]]:
        """The names that the system says have changed, many times a second even if there are none."""
        while not stop.is_set():
            if not self._once:
                # The folder is gone, or a name is not Unicode. Listing it finds what is missed meanwhile.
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
                if not any(map(is_clutter, (inner, *inner.parents))) and self._skip not in file.parents:
                    yield (inner.parent if self._frames else inner).as_posix()

    def _sweep(self, *, at_start: bool) -> None:
        gone = set(self._taken)
        for parent, subfolders, files in os.walk(self.folder):
            place = Path(parent)
            subfolders[:] = [name for name in subfolders if not is_clutter(Path(name)) and place / name != self._skip]
            prefix = "" if place == self.folder else f"{place.relative_to(self.folder).as_posix()}/"
            # Most were taken long ago, and need no second look at their names.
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
        for name in names:
            pending, path = self._pending[name], self.folder / name
            quiet_s = now - pending.since
            if quiet_s < self._settle_s(name, newest) or now < pending.next_check:
                return
            try:
                samples = {file: _sample(file) for file in (frames_in(path) if self._frames else [path])}
            except OSError:
                # Windows keeps others out of a file that is being written.
                samples = {}
            end_in_zeros = [file for file, sample in samples.items() if sample.endswith(bytes(BLOCK))]
            unfilled = any(map(has_unfilled_space, end_in_zeros))
            finished = bool(samples) and not unfilled and (pending.old or all(map(can_decode, samples)))
            if (stamp := stamp_of(path)) != pending.stamp:
                self._notice(name, stamp)
                continue
            if quiet_s < self._patience_s and (not finished or (end_in_zeros and quiet_s < _ZEROS_SETTLE_S)):
                pending.next_check = now + RETRY_S
                return
            self._taken[name] = self._pending.pop(name).stamp
            state = (*pending.stamp, zlib.crc32(b"".join(samples.values())))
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
                fleeting=pending.fresh,
                unfinished=not finished,
                resumes=self._resumed(name, key, finished=finished),
            )

    def _settle_s(self, name: str, newest: dict[int | None, str]) -> float:
        """Nothing says that a folder of frames is whole, but for its camera beginning the next, or a long silence."""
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
        written = written_part(self.folder / name)
        if not finished:
            self._given_up[name] = _GivenUp(key, len(written), zlib.crc32(written))
        return earlier.key if earlier and zlib.crc32(written[: earlier.length]) == earlier.checksum else None


def _sample(path: Path) -> bytes:
    """A block from the middle and one from the end, which tell apart files of one name, size and time."""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(size // 2)
        middle = file.read(BLOCK)
        file.seek(max(size - BLOCK, 0))
        return middle + file.read(BLOCK)
