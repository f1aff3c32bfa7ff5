"""Writing boards to the history: each exactly once, with its share of the cut bill, and later its reviews."""

import hashlib
import json
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched, chain, count
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, delete, func, insert, select, update

from woodlens.boards import Saw, judge, with_nominal_size
from woodlens.core import Board, InputError, WoodlensError, attempt
from woodlens.station.records import (
    BY_HAND,
    BoardRecord,
    Document,
    Entry,
    Labels,
    document_of,
    faces_of,
    local_time,
    log_fault,
    storable,
)
from woodlens.station.setup import Setup
from woodlens.station.store import Store, StoreUnavailableError
from woodlens.station.store.lines import labels_at, queue_messages
from woodlens.station.store.search import summary_of
from woodlens.station.store.tables import (
    CONFIRMED,
    FAILED,
    NEEDS_REVIEW,
    bill_parts,
    boards,
    kinds,
    pictures,
    receipts,
    results,
    setups,
)

_KEYS_PER_QUERY = 500
_RULE_WORDS = {
    "size": "too large", "not_allowed": "not allowed", "count": "too many", "summed_size": "total size",
    "summed_length": "total length", "cluster": "cluster too large", "length_share": "too much of the length",
    "area_share": "too much of the area", "review": f"grade {BY_HAND}",
}  # fmt: skip

RowValues = dict[str, Any]


class ConflictError(WoodlensError):
    """Someone else changed the board first."""


class Receipt(NamedTuple):
    """The board that a file was stored as."""

    number: int
    problem: str | None


class Stored(NamedTuple):
    receipt: Receipt
    # None for an entry that the history had already.
    record: BoardRecord | None
    # The board with its cut plan.
    board: Board | None


@dataclass(frozen=True)
class Remainder:
    """What remains of one part of a cut bill. A part is identified by all the other fields."""

    bill: str
    part: str
    length_mm: float
    quantity: int
    remaining: int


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
        with _counting_down(connection, setup.bill_name, saw):
            stored = []
            for entry, own in zip(entries, labelling, strict=True):
                if receipt := batch.earlier(entry):
                    stored.append(Stored(receipt, None, None))
                else:
                    stored.append(batch.add(_with_cut_plan(_with_size_checked(entry, own.size, setup), saw), own))
        batch.write()
        if expiry_s is not None and (records := [each.record for each in stored if each.record]):
            queue_messages(connection, line, records, expiry_s)
        return stored


def store_scans(
    store: Store, scans: Iterable[Board | InputError], setup: Setup, labels: Labels
) -> Iterator[Stored | InputError]:
    """Grade, cut and store each board as it comes. A failure is yielded to the caller, and is not stored."""

    def add(board: Board) -> list[Stored]:
        return add_entries(store, [Entry.of(judge(board, setup.inspector.rules, None))], setup, labels=labels)

    for scan in scans:
        added = scan if isinstance(scan, InputError) else attempt(scan.name, partial(add, scan))
        if not isinstance(added, InputError):
            yield from added
        elif isinstance(added.__cause__, StoreUnavailableError):
            raise added.__cause__
        else:
            yield added


def add_revision(
    store: Store, number: int, document: Document, *, based_on: int, confirmed: bool, author: str, note: str
) -> None:
    revision = based_on + 1
    changes = _result_columns(document, confirmed=confirmed) | {"revision": revision}
    change = update(boards).where(boards.c.number == number, boards.c.revision == based_on).values(changes)
    with store.writing() as connection:
        row = connection.execute(change.returning(boards)).mappings().first()
        if row is None:
            raise ConflictError(f"someone else has just reviewed board {number}: reload it, and see their changes")
        result = {"number": number, "revision": revision, "time_ms": int(time.time() * 1000), "document": document}
        connection.execute(insert(results), result | {"author": storable(author), "note": storable(note)})
        connection.execute(delete(kinds).where(kinds.c.number == number))
        if rows := _kind_rows(row, document):
            connection.execute(insert(kinds), rows)


def remainders(store: Store) -> list[Remainder]:
    with store.reading() as connection:
        rows = connection.execute(select(bill_parts).order_by(*bill_parts.primary_key))
        return [Remainder(**row) for row in rows.mappings()]


def restart_bill(store: Store, bill: str) -> bool:
    """Put a bill's quantities back, for a repeat order. False if there is no such bill."""
    with store.writing() as connection:
        refill = update(bill_parts).where(bill_parts.c.bill == bill).values(remaining=bill_parts.c.quantity)
        return connection.execute(refill).rowcount > 0


class _Batch:
    """Collects the rows of many boards, since inserting them together is several times quicker."""

    def __init__(self, connection: Connection, shared: RowValues, entries: Sequence[Entry]) -> None:
        self._connection, self._shared = connection, shared
        keys = [key for entry in entries for key in chain(entry.keys, entry.retries, *entry.aliases)]
        self._known = _receipts(connection, keys)
        self._numbers = count((connection.scalar(select(func.max(boards.c.number))) or 0) + 1)
        self._rows: dict[Table, list[RowValues]] = {table: [] for table in (boards, results, kinds, pictures, receipts)}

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
        row = self._shared | vars(labels) | _result_columns(document, confirmed=False)
        row |= {"number": number, "revision": 0, "time_ms": time_ms, "day": local_time(time_ms).date().isoformat()}
        row |= {"source": storable(entry.source), "problem": entry.problem and storable(entry.problem)}
        if failure:
            self.write()
            self._connection.execute(update(boards).where(boards.c.number == number).values(row))
            self._connection.execute(delete(pictures).where(pictures.c.number == number))
            self._known |= {key: Receipt(number, entry.problem) for key, own in self._known.items() if own == failure}
        else:
            self._rows[boards].append(row)
        if document:
            first = {"number": number, "revision": 0, "time_ms": time_ms, "author": "", "note": ""}
            self._rows[results].append(first | {"document": document})
            self._rows[kinds] += _kind_rows(row, document)
        self._rows[pictures] += [
            {"number": number, "face": face, "jpeg": jpeg} for face, jpeg in enumerate(entry.pictures)
        ]
        receipt = Receipt(number, entry.problem)
        self._keep_keys(entry, receipt)
        return Stored(receipt, BoardRecord(summary_of(row), document), entry.board)

    def _found(self, keys: Iterable[str]) -> Iterator[Receipt]:
        return (self._known[key] for key in keys if key in self._known)

    def _keep_keys(self, entry: Entry, receipt: Receipt) -> None:
        new = {key: receipt for key in chain(entry.keys, *entry.aliases) if key not in self._known}
        self._rows[receipts] += [{"key": key, "number": receipt.number} for key in new]
        self._known |= new

    def write(self) -> None:
        for table, rows in self._rows.items():
            if rows:
                self._connection.execute(insert(table), rows)
                rows.clear()


def _with_size_checked(entry: Entry, size: str, setup: Setup) -> Entry:
    """The entry, graded again if its board is far from the nominal size. A line knows that size only at this point."""
    if entry.board is None or (checked := with_nominal_size(entry.board, size)) is entry.board:
        return entry
    return replace(entry, board=judge(checked, setup.inspector.rules, None))


def _with_cut_plan(entry: Entry, saw: Saw | None) -> Entry:
    try:
        return replace(entry, board=entry.board and judge(entry.board, None, saw))
    except Exception as error:
        # Only a line's entries have keys. A line stores the fault, or it would stop on it after every restart.
        if not entry.keys:
            raise
        return replace(entry, board=None, problem=log_fault(entry.source, error))


def _receipts(connection: Connection, keys: Sequence[str]) -> dict[str, Receipt]:
    query = select(receipts.c.key, *boards.c["number", "problem"]).join(boards)
    return {
        row.key: Receipt(row.number, row.problem)
        for some in batched(keys, _KEYS_PER_QUERY, strict=False)
        for row in connection.execute(query.where(receipts.c.key.in_(some)))
    }


def _setup_id(connection: Connection, setup: Setup) -> str:
    digest = hashlib.sha256(json.dumps(setup.provenance).encode()).hexdigest()[:16]
    if connection.scalar(select(setups.c.id).where(setups.c.id == digest)) is None:
        connection.execute(insert(setups), {"id": digest, "account": setup.provenance})
    return digest


@contextmanager
def _counting_down(connection: Connection, bill: str, saw: Saw | None) -> Iterator[None]:
    """Load the bill's remaining quantities into the saw, and store them again after the block."""
    if saw is None or not saw.remaining:
        yield
        return
    rows = connection.execute(select(bill_parts).where(bill_parts.c.bill == bill))
    stored = {(row.part, row.length_mm, row.quantity): row.remaining for row in rows}
    limited = [(part.name, part.length_mm, part.quantity) for part in saw.parts if part.quantity is not None]
    for name, length, quantity in limited:
        saw.remaining[name] = stored.get((name, length, quantity), quantity)
    yield
    for name, length, quantity in limited:
        key, left = {"bill": bill, "part": name, "length_mm": length, "quantity": quantity}, saw.remaining[name]
        if (name, length, quantity) not in stored:
            connection.execute(insert(bill_parts), key | {"remaining": left})
        elif left != stored[name, length, quantity]:
            connection.execute(update(bill_parts).filter_by(**key).values(remaining=left))


def _result_columns(document: Document | None, *, confirmed: bool) -> RowValues:
    """The columns of `boards` that follow from a result."""
    result = document or {}
    grade, cuts = result.get("grade") or {}, result.get("cuts") or {}
    review = None if confirmed else "; ".join(grade.get("review", ())) or None
    return {
        "confirmed": confirmed,
        "status": FAILED if document is None else CONFIRMED if confirmed else review and NEEDS_REVIEW,
        "review": review,
        "length_mm": result.get("length_mm"),
        "width_mm": result.get("width_mm"),
        "defect_count": document and sum(len(face["defects"]) for face in faces_of(document)),
        "grade": grade.get("name"),
        "provisional": grade.get("provisional", False),
        "downgrade": _downgrade(result) if grade else None,
        "value": cuts.get("value"),
        "waste_mm": cuts.get("waste_mm"),
    }


def _kind_rows(board: Mapping[Any, Any], document: Document) -> list[RowValues]:
    found = {defect["kind"] for face in faces_of(document) for defect in face["defects"]}
    shared = {name: board[name] for name in ("number", "species", "size", "grade", "time_ms")}
    return [shared | {"kind": kind} for kind in found]


def _downgrade(document: Document) -> str | None:
    """The first rule that kept the board out of the next better grade, in words that many boards share."""
    reasons = document["grade"]["reasons"]
    if not reasons:
        return None
    reason = next(reason for reason in reasons if reason["grade"] == reasons[-1]["grade"])
    defects = faces_of(document)[reason["face"]]["defects"]
    names = " and ".join(sorted({defects[index]["kind"] for index in reason["defects"]}))
    words = _RULE_WORDS.get(reason["rule"], reason["rule"])
    return (f"{names}: {words}" if names else words).replace("_", " ")
