"""Reading boards from the history. A search goes newest first, in a time that does not grow with the history."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import date, datetime, timedelta
from itertools import batched
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Select, Table, exists, false, select, tuple_

from woodlens.core import WoodlensError
from woodlens.io import column_key
from woodlens.station.records import BoardRecord, Document, Summary, local_time, normalise_label, storable
from woodlens.station.store import Store
from woodlens.station.store.tables import SEARCH_INDEXES, boards, kinds, pictures, results, setups

PAGE = 50
LARGEST_NUMBER = 2**31 - 1
Status = Literal["not_inspected", "needs_review", "confirmed"]

_PROBE = 200
_RECENT = 500
_RECORDS_AT_ONCE = 20
_FIRST_DAY, _LAST_DAY = date(1971, 1, 1), date(2999, 1, 1)
_SUMMARY_COLUMNS = [field.name for field in fields(Summary) if field.name != "time"]


class NotFoundError(WoodlensError):
    """There is no such board, line or bill."""


@dataclass(frozen=True)
class Search:
    """A board must match every field that is set. `since` and `until` are local days, and both are included."""

    number: int | None = None
    lot: str | None = None
    species: str | None = None
    size: str | None = None
    grade: str | None = None
    kind: str | None = None
    status: Status | None = None
    since: date | None = None
    until: date | None = None

    def terms(self) -> dict[str, str]:
        """The value that each column must have."""
        terms = {name: normalise_label(name, getattr(self, name) or "") for name in ("lot", "species", "size")}
        terms |= {"grade": storable(self.grade or ""), "kind": column_key(self.kind or ""), "status": self.status or ""}
        return {name: term for name, term in terms.items() if term}


@dataclass(frozen=True)
class Revision:
    revision: int
    time: datetime
    author: str
    note: str
    document: Document


@dataclass(frozen=True)
class BoardDetails:
    """All that the history keeps of one board."""

    record: BoardRecord
    # The machine's own result first.
    revisions: list[Revision]
    # The model, rules and cut bill, as in `Setup.provenance`.
    provenance: dict[str, Any]
    picture_count: int


def matching(connection: Connection, search: Search, *, after: int | None = None) -> Select[Any]:
    """The rows of `boards` that match, newest first; with `after`, those that follow that board."""
    if search.number is not None:
        wanted = boards.c.number == search.number if 0 < search.number <= LARGEST_NUMBER else false()
        filters = [*_unindexed(search.terms()), *_period(boards, search)]
        return select(boards).where(wanted if after is None else false(), *filters)
    terms = search.terms()
    table, columns = _best_index(connection, search)
    query = select(boards) if table is boards else select(boards).join_from(kinds, boards)
    query = _along_index(query, table, {name: terms.pop(name) for name in columns}, search).where(*_unindexed(terms))
    if after is not None:
        time_ms = connection.scalar(select(boards.c.time_ms).where(boards.c.number == after)) or 0
        query = query.where(tuple_(table.c.time_ms, table.c.number) < (time_ms, after))
    return query


def find_page(store: Store, search: Search, *, after: int | None = None, limit: int = PAGE) -> list[Summary]:
    with store.reading() as connection:
        rows = connection.execute(matching(connection, search, after=after).limit(limit))
        return [summary_of(row) for row in rows.mappings()]


def with_documents(store: Store, summaries: Sequence[Summary]) -> list[BoardRecord]:
    query = select(results).where(results.c.number.in_([summary.number for summary in summaries]))
    with store.reading() as connection:
        documents = {(row.number, row.revision): row.document for row in connection.execute(query)}
    return [BoardRecord(summary, documents.get((summary.number, summary.revision))) for summary in summaries]


def find_summaries(store: Store, search: Search, *, page_size: int = 10 * PAGE) -> Iterator[Summary]:
    """All that matches, holding no connection between pages."""
    after = None
    while page := find_page(store, search, after=after, limit=page_size):
        yield from page
        after = page[-1].number


def find_records(store: Store, search: Search) -> Iterator[BoardRecord]:
    # A long board's outlines take half a megabyte in memory.
    for page in batched(find_summaries(store, search, page_size=_RECORDS_AT_ONCE), _RECORDS_AT_ONCE, strict=False):
        yield from with_documents(store, page)


def last_stored(store: Store, count: int) -> list[Summary]:
    """The boards stored last. Ordering by the time of the scan would hide a line that is working off a backlog."""
    with store.reading() as connection:
        rows = connection.execute(select(boards).order_by(boards.c.number.desc()).limit(count))
        return [summary_of(row) for row in rows.mappings()]


def next_to_review(store: Store, search: Search, *, after: int | None) -> int | None:
    """The newest board of a selection that has a scale and is not yet confirmed."""
    with store.reading() as connection:
        query = matching(connection, search, after=after).where(boards.c.length_mm.is_not(None), ~boards.c.confirmed)
        return connection.scalar(query.limit(1))


def read_details(store: Store, number: int) -> BoardDetails:
    with store.reading() as connection:
        row = connection.execute(matching(connection, Search(number=number))).mappings().first()
        if row is None:
            raise NotFoundError(f"there is no board {number}")
        own = select(results).where(results.c.number == number, results.c.revision <= row["revision"])
        revisions = [
            Revision(each.revision, local_time(each.time_ms), each.author, each.note, each.document)
            for each in connection.execute(own.order_by(results.c.revision))
        ]
        provenance = connection.execute(select(setups.c.account).where(setups.c.id == row["setup"])).scalar_one()
        faces = connection.execute(select(pictures.c.face).where(pictures.c.number == number)).all()
    record = BoardRecord(summary_of(row), revisions[-1].document if revisions else None)
    return BoardDetails(record, revisions, provenance, len(faces))


def read_jpeg(store: Store, number: int, face: int) -> bytes:
    with store.reading() as connection:
        jpeg = connection.scalar(select(pictures.c.jpeg).where(pictures.c.number == number, pictures.c.face == face))
    if jpeg is None:
        raise NotFoundError(f"board {number} has no picture of face {face + 1}")
    return jpeg


def recent_values(store: Store) -> dict[str, list[str]]:
    """The lots, species, sizes and grades of the latest boards, to suggest."""
    names = ("lot", "species", "size", "grade")
    with store.reading() as connection:
        rows = connection.execute(select(*boards.c[names]).order_by(boards.c.number.desc()).limit(_RECENT)).all()
    return {name: sorted({row[index] for row in rows} - {None, ""}) for index, name in enumerate(names)}


def stored_kinds(store: Store) -> set[str]:
    """The kinds that the history's models knew, which rules may therefore name."""
    with store.reading() as connection:
        return {kind for setup in connection.scalars(select(setups.c.account)) for kind in setup["model"]["kinds"]}


def summary_of(row: Mapping[Any, Any]) -> Summary:
    return Summary(time=local_time(row["time_ms"]), **{name: row[name] for name in _SUMMARY_COLUMNS})


def _best_index(connection: Connection, search: Search) -> tuple[Table, tuple[str, ...]]:
    """The index with the fewest matches. That is the one in which the first few pages reach furthest back in time.

    SQLite's planner knows no value's frequency, and would walk every board of a grade to find one lot's.
    """
    terms = search.terms()
    usable = [(table, columns) for table, columns in SEARCH_INDEXES if set(columns) <= set(terms)]
    fullest = [index for index in usable if not any(set(index[1]) < set(columns) for _, columns in usable)]

    def reach(index: tuple[Table, tuple[str, ...]]) -> int:
        table, columns = index
        probe = _along_index(select(table.c.time_ms), table, {name: terms[name] for name in columns}, search)
        return connection.scalar(probe.offset(_PROBE).limit(1)) or 0

    return min(fullest, key=reach) if len(fullest) > 1 else fullest[0]


def _along_index(query: Select[Any], table: Table, terms: dict[str, str], search: Search) -> Select[Any]:
    query = query.where(*(table.c[name] == term for name, term in terms.items()), *_period(table, search))
    return query.order_by(table.c.time_ms.desc(), table.c.number.desc())


def _unindexed(terms: dict[str, str]) -> Iterator[ColumnElement[bool]]:
    """The conditions, with an empty string appended to each column so that the planner uses no index for them."""
    for name, term in terms.items():
        if name == "kind":
            own = kinds.alias()
            yield exists().where(own.c.number == boards.c.number, own.c.kind.concat("") == term)
        else:
            yield boards.c[name].concat("") == term


def _period(table: Table, search: Search) -> Iterator[ColumnElement[bool]]:
    def start_ms(day: date, later: int) -> int:
        day = min(max(day, _FIRST_DAY), _LAST_DAY) + timedelta(days=later)
        return int(datetime(day.year, day.month, day.day).timestamp() * 1000)

    if search.since:
        yield table.c.time_ms >= start_ms(search.since, 0)
    if search.until:
        yield table.c.time_ms < start_ms(search.until, 1)
