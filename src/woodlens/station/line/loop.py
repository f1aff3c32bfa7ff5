"""The line's loop. A board leaves the inbox only after the transaction that stores it, so a crash loses none."""

import socket
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain, islice
from threading import Event

from filelock import FileLock, Timeout

from woodlens.core import UsageError, ordered_map
from woodlens.station.line.alarms import Alarms, StoppedError, log
from woodlens.station.line.inbox import Arrival, Inbox, Intake, Spool, WaitingBoard, make_key
from woodlens.station.line.inspection import inspect_board
from woodlens.station.line.mqtt import Publisher, default_topic
from woodlens.station.line.sources import open_source
from woodlens.station.line.sources.folder import FolderSource
from woodlens.station.records import BoardRecord, Entry, normalise_label
from woodlens.station.setup import LineOptions, Setup
from woodlens.station.store import Store, StoreUnavailableError, home
from woodlens.station.store.lines import HEARTBEAT_S, RUNNING, STOPPED, count_unsent, open_line, write_heartbeat
from woodlens.station.store.writing import Receipt, add_entries, find_receipts

_TICK_S, _NOTE_RUNNING_S = 0.05, 0.25
# Under a backlog, boards are stored together, which shares the cost of a commit.
_BATCH_S, _BATCH_BOARDS = 0.25, 32
_RATE_WINDOW_S = 60

# What arrived, and an entry for each board in it.
_Inspected = tuple[WaitingBoard, list[Entry]]


class Line:
    """Inspects, stores and publishes the boards from a folder, a video or a camera."""

    def __init__(
        self, source: str, store: Store, setup: Setup, options: LineOptions, *, may_be_away: bool = False
    ) -> None:
        self._store, self._setup, self._options = store, setup, options
        self._source = open_source(source, options, setup.inspector, may_be_away=may_be_away)
        self._folder = self._source if isinstance(self._source, FolderSource) else None
        if not setup.inspector.camera.gives_mm:
            raise UsageError("a line needs a scale, or it would store every board ungraded: give --scale or --width-mm")
        self.name = normalise_label("line", options.name or f"{socket.gethostname()}-{self._source.name}"[:100])
        self.topic = options.topic or default_topic(self.name)
        self._publisher = Publisher(options.mqtt, self.topic, store, self.name) if options.mqtt else None
        self._spool = Spool(home() / "spool" / make_key(store.name, self.name))
        self.stop = Event()
        self._alarms = Alarms(self.stop)
        self._inbox = Inbox(self._spool, self._alarms, face_names=options.faces, patience_s=options.patience_s)
        self._stored_count = 0

    def run(self, on_stored: Callable[[BoardRecord], None] = lambda _: None) -> bool:
        """Run until the source ends, and return True; or until `stop` is set, and return False."""
        with ExitStack() as stack:
            self._spool.folder.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(self._spool.folder / "lock", timeout=0))
            except Timeout:
                raise UsageError(
                    f'the line "{self.name}" is running already: give this one a --line of its own'
                ) from None
            source = make_key(str(self._folder.folder) if self._folder else self._source.name)
            ended_ms = round(1000 * (self._spool.last_running() + 2 * _NOTE_RUNNING_S))
            labels = open_line(
                self._store, self.name, self._options.labels, source=source, setup=self._setup, ended_ms=ended_ms
            )
            facts = [f"{name} {text}" for name, text in vars(labels).items() if text]
            facts += [f"publishing to {self.topic}"] if self._publisher else []
            log.info("%s", ", ".join([f"line {self.name} is watching {self._source.name}", *facts]))

            threads = stack.enter_context(ThreadPoolExecutor(6, "woodlens-line"))
            stack.callback(self._end)
            intake = Intake(self._inbox, self._alarms, self._unstored, self._spool.recover())
            feeding = threads.submit(self._source.feed, intake)
            tasks = [threads.submit(self._spool_waiting, feeding), threads.submit(self._send_heartbeats)]
            tasks.append(threads.submit(self._note_running))
            tasks += [threads.submit(self._publisher.run, self._alarms)] if self._publisher else []
            with suppress(StoppedError):
                while not self.stop.is_set() and not (feeding.done() and not self._inbox.backlog):
                    if first := self._inbox.take(_TICK_S):
                        self._process(first, threads, on_stored)
                    for ended in filter(Future.done, (feeding, *tasks)):
                        ended.result()
                if feeding.done():
                    feeding.result()
            return not self.stop.is_set()

    def left_undone(self) -> list[str]:
        """After a run: what was stored, but could not be published or moved. The next run does it."""
        unsent = count_unsent(self._store, self.name) if self._publisher else 0
        unmoved = len(self._folder.archive.unmoved) if self._folder and self._folder.archive else 0
        counts = {"messages that the broker has not taken": unsent, "files that could not be moved": unmoved}
        return [f"{what}: {count:,}" for what, count in counts.items() if count]

    def _end(self) -> None:
        self.stop.set()
        if self._publisher:
            self._publisher.end()

    def _process(self, first: WaitingBoard, threads: Executor, on_stored: Callable[[BoardRecord], None]) -> None:
        def waiting() -> Iterator[WaitingBoard]:
            while not self.stop.is_set() and (board := self._inbox.take()):
                yield board

        # One board alone has all the cores to itself.
        is_alone = self._inbox.backlog <= 1
        results = [self._inspect(first)] if is_alone else ordered_map(self._inspect, chain([first], waiting()))
        # The next batch is inspected while the last one is written, so the cores don't wait for the disk.
        writing: Future[None] | None = None
        for batch in _batches(results):
            if writing:
                writing.result()
            writing = threads.submit(self._commit, batch, on_stored)
        if writing:
            writing.result()

    def _inspect(self, board: WaitingBoard) -> _Inspected:
        inspect = partial(inspect_board, board, self._setup.inspector, self._options.mirror)
        entries = inspect()
        # The folder may have been away, if only for a moment. So a failure counts once it recurs with the folder there.
        if self._folder and not any(entry.board for entry in entries):
            self._folder.wait_until_present(self._alarms)
            entries = inspect()
            while self._folder.wait_until_present(self._alarms):
                entries = inspect()
        return board, entries

    def _commit(self, batch: Sequence[_Inspected], on_stored: Callable[[BoardRecord], None]) -> None:
        entries = [entry for _, own in batch for entry in own]
        expiry_s = self._options.expiry_s if self._publisher else None
        add = partial(add_entries, self._store, entries, self._setup, line=self.name, expiry_s=expiry_s)
        outcomes = iter(self._alarms.retry_history(add))
        if self._publisher:
            self._publisher.wake()
        for board, own in batch:
            all_stored = list(islice(outcomes, len(own)))
            self._archive(board.arrivals, all_stored[0].receipt)
            self._inbox.done(board)
            for stored in all_stored:
                if stored.record:
                    self._stored_count += 1
                    on_stored(stored.record)
                else:
                    log.info("%s: it is stored already, as board %d", board.arrivals[0].name, stored.receipt.number)

    def _unstored(self, arrivals: Sequence[Arrival]) -> list[Arrival]:
        keys = [arrival.key for arrival in arrivals]
        receipts = self._alarms.retry_history(lambda: find_receipts(self._store, keys)) if keys else {}
        for arrival in arrivals:
            # An earlier run may have stopped between storing it and clearing up.
            if receipt := receipts.get(arrival.key):
                self._archive([arrival], receipt)
                if arrival.copy:
                    self._spool.discard(arrival.key)
        return [arrival for arrival in arrivals if arrival.key not in receipts]

    def _archive(self, faces: Sequence[Arrival], receipt: Receipt) -> None:
        if self._folder:
            self._folder.move_away(faces, receipt, self._alarms)

    def _spool_waiting(self, feeding: Future[None]) -> None:
        while not self.stop.wait(_TICK_S):
            self._inbox.copy_waiting()
        feeding.exception()
        self._inbox.copy_waiting(0)

    def _note_running(self) -> None:
        self._spool.note_running()
        while not self.stop.wait(_NOTE_RUNNING_S):
            self._spool.note_running()

    def _send_heartbeats(self) -> None:
        """Write the line's state to the history, so that every station that shares it can show it."""
        counts = deque([(time.monotonic(), 0)], _RATE_WINDOW_S)
        sent, sent_at = None, 0.0
        while True:
            is_last, now = self.stop.is_set(), time.monotonic()
            rate = 60 * (self._stored_count - counts[0][1]) / max(now - counts[0][0], 1)
            counts.append((now, self._stored_count))
            state = STOPPED if is_last else self._alarms.describe() or RUNNING
            backlog, per_minute = self._inbox.waiting, 0 if is_last else round(rate, 1)
            heartbeat = (state, backlog, per_minute)
            if heartbeat != sent or now - sent_at >= HEARTBEAT_S:
                with suppress(StoreUnavailableError):
                    write_heartbeat(self._store, self.name, state=state, backlog=backlog, per_minute=per_minute)
                    sent, sent_at = heartbeat, now
            if is_last:
                return
            self.stop.wait(1)


def _batches(results: Iterable[_Inspected]) -> Iterator[list[_Inspected]]:
    batch, due = [], time.monotonic() + _BATCH_S
    for result in results:
        batch.append(result)
        if len(batch) >= _BATCH_BOARDS or time.monotonic() >= due:
            yield batch
            batch, due = [], time.monotonic() + _BATCH_S
    if batch:
        yield batch
