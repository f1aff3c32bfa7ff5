"""The line's loop. A board leaves the inbox only after the transaction that stores it, so a crash loses none."""

import socket
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain
from threading import Event

from filelock import FileLock, Timeout

from woodlens.core import UsageError, ordered_map
from woodlens.station.home_folder import home
from woodlens.station.labels import tidy_label
from woodlens.station.line.arrivals import Arrival, make_key
from woodlens.station.line.examine import examine
from woodlens.station.line.finished import can_decode
from woodlens.station.line.folder import FolderSource
from woodlens.station.line.inbox import Inbox, Piece
from woodlens.station.line.opening import open_source
from woodlens.station.line.options import LineOptions
from woodlens.station.line.publish import Publisher
from woodlens.station.line.source import Intake
from woodlens.station.line.spool import Spool
from woodlens.station.line.tidy import move_away
from woodlens.station.line.troubles import StoppedError, Troubles, log
from woodlens.station.records import Entry, Record
from woodlens.station.setup import Setup
from woodlens.station.store.adding import Receipt, add_entries, find_receipts
from woodlens.station.store.database import Store, StoreUnavailableError
from woodlens.station.store.lines import PULSE_S, RUNNING, STOPPED, open_line, report_pulse

_TICK_S = 0.05
# Under a backlog, boards are stored together, which shares the cost of a commit.
_BATCH_S, _BATCH_BOARDS = 0.25, 32
_RATE_WINDOW_S = 60


class Line:
    """Inspects, stores and publishes the boards from a folder, a video or a camera."""

    def __init__(self, source: str, store: Store, setup: Setup, options: LineOptions) -> None:
        self._store, self._setup, self._options = store, setup, options
        self._source = open_source(source, options, setup.inspector)
        self.name = tidy_label("line", options.name or f"{socket.gethostname()}-{self._source.name}"[:100])
        self.topic = options.topic or f"woodlens/{self.name.replace('#', '').replace('+', '')}/boards"
        self._publisher = Publisher(options.mqtt, self.topic, store, self.name) if options.mqtt else None
        self._spool = Spool(home() / "spool" / make_key(store.name, self.name))
        self.stop = Event()
        self._troubles = Troubles(self.stop)
        self._inbox = Inbox(self._spool, self._troubles, face_names=options.faces, patience_s=options.patience_s)
        self._stored_count = 0

    def run(self, on_stored: Callable[[Record], None] = lambda _: None) -> bool:
        """Until the source ends, which gives True, or `stop` is set."""
        with ExitStack() as stack:
            self._spool.folder.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(self._spool.folder / "lock", timeout=0))
            except Timeout:
                raise UsageError(
                    f'the line "{self.name}" is running already: give this one a --line of its own'
                ) from None
            labels = open_line(self._store, self.name, self._options.labels)
            facts = [f"{name} {text}" for name, text in vars(labels).items() if text]
            facts += [f"publishing to {self.topic}"] if self._publisher else []
            log.info("%s", ", ".join([f"line {self.name} is watching {self._source.name}", *facts]))

            threads = stack.enter_context(ThreadPoolExecutor(5, "woodlens-line"))
            stack.callback(self._end)
            intake = Intake(self._inbox, self._troubles, self._unstored, self._spool.recover())
            feeding = threads.submit(self._source.feed, intake)
            helpers = [threads.submit(self._keep_copies, feeding), threads.submit(self._keep_pulse)]
            helpers += [threads.submit(self._publisher.run, self._troubles)] if self._publisher else []
            with suppress(StoppedError):
                while not self.stop.is_set() and not (feeding.done() and not self._inbox.backlog):
                    if first := self._inbox.take(_TICK_S):
                        self._work_off(first, threads, on_stored)
                    for ended in filter(Future.done, (feeding, *helpers)):
                        ended.result()
                if feeding.done():
                    feeding.result()
            return not self.stop.is_set()

    def _end(self) -> None:
        self.stop.set()
        if self._publisher:
            self._publisher.end()

    def _work_off(self, first: Piece, threads: Executor, on_stored: Callable[[Record], None]) -> None:
        def waiting() -> Iterator[Piece]:
            while not self.stop.is_set() and (piece := self._inbox.take()):
                yield piece

        def examined(piece: Piece) -> tuple[Piece, Entry]:
            return piece, examine(piece, self._setup.inspector, self._options.mirror)

        # One board alone has all the cores to itself.
        results = ordered_map(examined, chain([first], waiting())) if self._inbox.backlog > 1 else [examined(first)]
        # The next batch is inspected while the last one is written, so the cores don't wait for the disk.
        writing: Future[None] | None = None
        for batch in _batches(results):
            if writing:
                writing.result()
            writing = threads.submit(self._commit, batch, on_stored)
        if writing:
            writing.result()

    def _commit(self, batch: Sequence[tuple[Piece, Entry]], on_stored: Callable[[Record], None]) -> None:
        pieces, entries = zip(*batch, strict=True)
        expiry_s = self._options.expiry_s if self._publisher else None
        add = partial(add_entries, self._store, entries, self._setup, line=self.name, expiry_s=expiry_s)
        outcomes = self._troubles.patiently(add)
        if self._publisher:
            self._publisher.wake()
        for piece, stored in zip(pieces, outcomes, strict=True):
            self._tidy(piece.arrivals, stored.receipt)
            self._inbox.done(piece)
            if stored.record:
                self._stored_count += 1
                on_stored(stored.record)
            else:
                log.info("%s: it is stored already, as board %d", piece.arrivals[0].name, stored.receipt.number)

    def _unstored(self, arrivals: Sequence[Arrival]) -> list[Arrival]:
        keys = [arrival.key for arrival in arrivals]
        receipts = self._troubles.patiently(lambda: find_receipts(self._store, keys)) if keys else {}
        for arrival in arrivals:
            # An earlier run may have stopped between storing it and clearing up.
            if receipt := receipts.get(arrival.key):
                self._tidy([arrival], receipt)
                if arrival.copy:
                    self._spool.discard(arrival.key)
        return [arrival for arrival in arrivals if arrival.key not in receipts]

    def _tidy(self, faces: Sequence[Arrival], receipt: Receipt) -> None:
        if not (self._options.move_to and isinstance(self._source, FolderSource)):
            return
        # The scanner may yet finish the file, and the board then needs all its faces.
        if receipt.problem and not all(map(_is_whole, faces)):
            return
        for arrival in faces:
            move_away(arrival, receipt, self._options.move_to, self._source.folder)

    def _keep_copies(self, feeding: Future[None]) -> None:
        while not self.stop.wait(_TICK_S):
            self._inbox.copy_waiting()
        feeding.exception()
        self._inbox.copy_waiting(0)

    def _keep_pulse(self) -> None:
        """Tell the history how the line is doing, so that any station that shares it can show that."""
        counts = deque([(time.monotonic(), 0)], _RATE_WINDOW_S)
        told, told_at = None, 0.0
        while True:
            is_last, now = self.stop.is_set(), time.monotonic()
            rate = 60 * (self._stored_count - counts[0][1]) / max(now - counts[0][0], 1)
            counts.append((now, self._stored_count))
            pulse = (self._troubles.describe() or RUNNING, self._inbox.backlog, round(rate, 1))
            state, backlog, per_minute = pulse = (STOPPED, pulse[1], 0) if is_last else pulse
            if pulse != told or now - told_at >= PULSE_S:
                with suppress(StoreUnavailableError):
                    report_pulse(self._store, self.name, state=state, backlog=backlog, per_minute=per_minute)
                    told, told_at = pulse, now
            if is_last:
                return
            self.stop.wait(1)


def _is_whole(face: Arrival) -> bool:
    return not face.unfinished and (face.original is None or face.original.is_dir() or can_decode(face.original))


def _batches(results: Iterable[tuple[Piece, Entry]]) -> Iterator[list[tuple[Piece, Entry]]]:
    batch, due = [], time.monotonic() + _BATCH_S
    for result in results:
        batch.append(result)
        if len(batch) >= _BATCH_BOARDS or time.monotonic() >= due:
            yield batch
            batch, due = [], time.monotonic() + _BATCH_S
    if batch:
        yield batch
