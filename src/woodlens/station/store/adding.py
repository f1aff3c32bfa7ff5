"""Storing boards, each exactly once."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from woodlens.boards import Saw, judge
from woodlens.core import Board, InputError
from woodlens.station.labels import Labels, storable
from woodlens.station.records import Entry, Record, document_of, local_time, log_fault
from woodlens.station.setup import Setup
from woodlens.station.store import tables
from woodlens.station.store.bills import counting_down
from woodlens.station.store.database import Store
from woodlens.station.store.lines import labels_at, queue_messages
from woodlens.station.store.rows import Row, findings, kind_rows, summary_of

_KEYS_A_QUERY = 500


class Receipt(NamedTuple):
    number: int
    problem: str | None


class Stored(NamedTuple):
    receipt: Receipt
    # None for an entry that the history had already.
    record: Record | None
    # With its cut plan.
    board: Board | None


def find_receipts(store: Store, keys: Sequence[str]) -> dict[str, Receipt]:
    with store.reading() as connection:
        return _receipts(connection, keys)


def add_entries(
    store: Store,
    entries: Sequence[Entry],
    setup: Setup,
    *,
    labels: Labels | None = None,
    line: str = "",
    expiry_s: float | None = None,
) -> list[Stored]:
    """Plan the cuts and store the boards, all in one transaction, which is safe to try again.

    Without `labels`, they are the line's when each was scanned. With `expiry_s`, each also gets a broker's message.
    """
    with store.writing() as connection:
        times = [entry.scanned_at for entry in entries]
        labelling = [labels] * len(entries) if labels else labels_at(connection, line, times)
        batch = _Batch(connection, {"line": line, "setup": _setup_id(connection, setup)}, entries)
        saw = setup.inspector.saw
        with counting_down(connection, setup.bill_name, saw):
            stored = []
            for entry, own in zip(entries, labelling, strict=True):
                if receipt := batch.earlier(entry):
                    stored.append(Stored(receipt, None, None))
                else:
                    stored.append(batch.add(_with_cut_plan(entry, saw), own))
        batch.write()
        if expiry_s is not None and (records := [each.record for each in stored if each.record]):
            queue_messages(connection, line, records, expiry_s)
        return stored


def store_scans(
    store: Store, scans: Iterable[Board | InputError], setup: Setup, labels: Labels
) -> Iterator[Stored | InputError]:
    """Grade, cut and store each board as it comes. A failure is passed on, for the person who is waiting to see."""
    for scan in scans:
        if isinstance(scan, InputError):
            yield scan
        else:
            yield from add_entries(store, [Entry.of(judge(scan, setup.inspector.rules, None))], setup, labels=labels)


class _Batch:
    """Gathers rows, since one statement a table is several times quicker than one a board."""

    def __init__(self, connection: Connection, shared: Row, entries: Sequence[Entry]) -> None:
        self._connection, self._shared = connection, shared
        keys = [key for entry in entries for key in chain(entry.keys, entry.retries, *entry.aliases)]
        self._known = _receipts(connection, keys)
        self._numbers = count((connection.scalar(select(func.max(tables.boards.c.number))) or 0) + 1)
        self._rows: dict[str, list[Row]] = {name: [] for name in ("boards", "results", "kinds", "pictures", "receipts")}

    def earlier(self, entry: Entry) -> Receipt | None:
        if entry.keys and all(key in self._known for key in entry.keys):
            return self._known[entry.keys[0]]
        found = [receipt for own in entry.aliases if (receipt := next(self._found(own), None))]
        # A board that failed under its earlier name, and is inspected under this one, takes that record's place.
        if not found or len(found) < len(entry.aliases) or (entry.board and any(each.problem for each in found)):
            return None
        self._keep_keys(entry, found[0])
        return found[0]

    def add(self, entry: Entry, labels: Labels) -> Stored:
        document = document_of(entry.board) if entry.board else None
        failure = next((each for each in self._found(chain(entry.retries, *entry.aliases)) if each.problem), None)
        number = failure.number if failure else next(self._numbers)
        time_ms = round(entry.scanned_at * 1000)
        row = self._shared | vars(labels) | findings(document, confirmed=False)
        row |= {"number": number, "revision": 0, "time_ms": time_ms, "day": local_time(time_ms).date().isoformat()}
        row |= {"source": storable(entry.source), "problem": entry.problem and storable(entry.problem)}
        if failure:
            self.write()
            self._connection.execute(update(tables.boards).where(tables.boards.c.number == number).values(row))
            self._connection.execute(delete(tables.pictures).where(tables.pictures.c.number == number))
            self._known |= {key: Receipt(number, entry.problem) for key, own in self._known.items() if own == failure}
        else:
            self._rows["boards"].append(row)
        if document:
            first = {"number": number, "revision": 0, "time_ms": time_ms, "author": "", "note": ""}
            self._rows["results"].append(first | {"document": document})
            self._rows["kinds"] += kind_rows(row, document)
        self._rows["pictures"] += [
            {"number": number, "face": face, "jpeg": jpeg} for face, jpeg in enumerate(entry.pictures)
        ]
        receipt = Receipt(number, entry.problem)
        self._keep_keys(entry, receipt)
        return Stored(receipt, Record(summary_of(row), document), entry.board)

    def _found(self, keys: Iterable[str]) -> Iterator[Receipt]:
        return (self._known[key] for key in keys if key in self._known)

    def _keep_keys(self, entry: Entry, receipt: Receipt) -> None:
        new = {key: receipt for key in chain(entry.keys, *entry.aliases) if key not in self._known}
        self._rows["receipts"] += [{"key": key, "number": receipt.number} for key in new]
        self._known |= new

    def write(self) -> None:
        for name, rows in self._rows.items():
            if rows:
                self._connection.execute(insert(tables.metadata.tables[name]), rows)
                rows.clear()


def _with_cut_plan(entry: Entry, saw: Saw | None) -> Entry:
    try:
        return replace(entry, board=entry.board and judge(entry.board, None, saw))
    except Exception as error:
        # Only a line's entries have keys. A line would meet the same error after every restart.
        if not entry.keys:
            raise
        return replace(entry, board=None, problem=log_fault(entry.source, error))


def _receipts(connection: Connection, keys: Sequence[str]) -> dict[str, Receipt]:
    query = select(tables.receipts.c.key, *tables.boards.c["number", "problem"]).join(tables.boards)
    return {
        row.key: Receipt(row.number, row.problem)
        for first in range(0, len(keys), _KEYS_A_QUERY)
        for row in connection.execute(query.where(tables.receipts.c.key.in_(keys[first : first + _KEYS_A_QUERY])))
    }


def _setup_id(connection: Connection, setup: Setup) -> str:
    digest = hashlib.sha256(json.dumps(setup.account).encode()).hexdigest()[:16]
    if connection.scalar(select(tables.setups.c.id).where(tables.setups.c.id == digest)) is None:
        connection.execute(insert(tables.setups), {"id": digest, "account": setup.account})
    return digest
