"""Writing new boards to the history: each exactly once, with its share of the cut bill."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched, chain, count
from typing import NamedTuple

from sqlalchemy import Connection, Table, delete, func, insert, select, update

from woodlens.boards import Saw, judge, with_nominal_size
from woodlens.core import Board, InputError, attempt
from woodlens.station.records import BoardRecord, Entry, Labels, document_of, local_time, log_fault, storable
from woodlens.station.setup import Setup
from woodlens.station.store import Store
from woodlens.station.store.bills import counting_down
from woodlens.station.store.lines import labels_at, queue_messages, setup_id
from woodlens.station.store.rows import RowValues, kind_rows, result_columns, summary_of
from woodlens.station.store.tables import VOIDED, boards, kinds, pictures, receipts, results

_KEYS_PER_QUERY = 500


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
        batch = _Batch(connection, {"line": line, "setup": setup_id(connection, setup)}, entries)
        saw, stored = setup.inspector.saw, []
        with counting_down(connection, setup.bill_name, saw) as plans:
            for entry, own in zip(entries, labelling, strict=True):
                if receipt := batch.earlier(entry):
                    stored.append(Stored(receipt, None, None))
                    continue
                failed = batch.failed_try(entry)
                labelled = Labels(failed["lot"], failed["species"], failed["size"]) if failed else own
                planned = _with_cut_plan(_with_size_checked(entry, labelled.size, setup), saw, is_line=bool(line))
                stored.append(batch.add(planned, labelled, failed))
                plans[stored[-1].receipt.number] = planned.board.cuts if planned.board else None
            batch.write()
        if expiry_s is not None and (records := [each.record for each in stored if each.record]):
            queue_messages(connection, line, records, expiry_s)
        return stored


def store_scans(
    store: Store, scans: Iterable[Board | InputError], setup: Setup, labels: Labels, *, key: str = ""
) -> Iterator[Stored | InputError]:
    """Grade, cut and store each board as it comes. A failure is yielded to the caller, and is not stored.

    With a `key`, the same scans may be given again, and are then not stored twice.
    """

    def add(board: Board, place: int) -> Stored:
        entry = replace(Entry.of(judge(board, setup.inspector.rules, None)), keys=(f"{key}-{place}",) if key else ())
        return add_entries(store, [entry], setup, labels=labels)[0]

    for place, scan in enumerate(scans):
        yield scan if isinstance(scan, InputError) else attempt(scan.name, partial(add, scan, place))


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

    def failed_try(self, entry: Entry) -> RowValues | None:
        """The row of an earlier try at this board, unless someone has voided it."""
        failure = next((each for each in self._found(chain(entry.retries, *entry.aliases)) if each.problem), None)
        if failure is None:
            return None
        self.write()
        row = self._connection.execute(select(boards).where(boards.c.number == failure.number)).mappings().one()
        return None if row["status"] == VOIDED else dict(row)

    def add(self, entry: Entry, labels: Labels, failed: RowValues | None) -> Stored:
        """It takes the place of a `failed` try, and keeps that one's number, time and corrections."""
        document = document_of(entry.board) if entry.board else None
        number, time_ms, revision = (
            (failed["number"], failed["time_ms"], failed["revision"])
            if failed
            else (next(self._numbers), round(entry.scanned_at * 1000), 0)
        )
        row = self._shared | vars(labels) | result_columns(document, confirmed=False)
        row |= {
            "number": number,
            "revision": revision,
            "time_ms": time_ms,
            "day": local_time(time_ms).date().isoformat(),
        }
        row |= {"source": storable(entry.source), "problem": entry.problem and storable(entry.problem)}
        if failed:
            self._connection.execute(update(boards).where(boards.c.number == number).values(row))
            self._connection.execute(delete(pictures).where(pictures.c.number == number))
            self._known |= {
                key: Receipt(number, entry.problem) for key, own in self._known.items() if own.number == number
            }
        else:
            self._rows[boards].append(row)
        if document:
            first = {"number": number, "revision": 0, "time_ms": time_ms, "author": "", "note": ""}
            self._rows[results].append(first | {"document": document})
            self._rows[kinds] += kind_rows(row, document)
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


def _with_cut_plan(entry: Entry, saw: Saw | None, *, is_line: bool) -> Entry:
    try:
        return replace(entry, board=entry.board and judge(entry.board, None, saw))
    except Exception as error:
        # A line stores the fault, or it would stop on it after every restart.
        if not is_line:
            raise
        return replace(entry, board=None, problem=log_fault(entry.source, error))


def _receipts(connection: Connection, keys: Sequence[str]) -> dict[str, Receipt]:
    query = select(receipts.c.key, *boards.c["number", "problem"]).join(boards)
    return {
        row.key: Receipt(row.number, row.problem)
        for some in batched(keys, _KEYS_PER_QUERY, strict=False)
        for row in connection.execute(query.where(receipts.c.key.in_(some)))
    }
