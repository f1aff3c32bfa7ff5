"""Searching the history, newest first, in a time that does not grow with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Select, Table, exists, false, select, tuple_

from woodlens.io import column_key
from woodlens.station.labels import storable, tidy_label
from woodlens.station.records import Record, Summary
from woodlens.station.store.database import Store
from woodlens.station.store.rows import summary_of
from woodlens.station.store.tables import SEARCH_INDEXES, boards, kinds, results

PAGE = 50
LARGEST_NUMBER = 2**31 - 1
Status = Literal["not_inspected", "needs_review", "confirmed"]

_PROBE = 200
_RECENT = 500
_RECORDS_AT_ONCE = 20
_FIRST_DAY, _LAST_DAY = date(1971, 1, 1), date(2999, 1, 1)


@dataclass(frozen=True)
class Search:
    """Boards must match all that is given. Days are the station's own, and both are included."""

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
        """What must be equal, by column."""
        terms = {name: tidy_label(name, getattr(self, name) or "") for name in ("lot", "species", "size")}
        terms |= {"grade": storable(self.grade or ""), "kind": column_key(self.kind or ""), "status": self.status or ""}
        return {name: term for name, term in terms.items() if term}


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


def with_documents(store: Store, summaries: Sequence[Summary]) -> list[Record]:
    query = select(results).where(results.c.number.in_([summary.number for summary in summaries]))
    with store.reading() as connection:
        documents = {(row.number, row.revision): row.document for row in connection.execute(query)}
    return [Record(summary, documents.get((summary.number, summary.revision))) for summary in summaries]


def find_pages(store: Store, search: Search, *, size: int = 10 * PAGE) -> Iterator[list[Summary]]:
    """All that matches, holding no connection between pages."""
    after = None
    while page := find_page(store, search, after=after, limit=size):
        yield page
        after = page[-1].number


def find_records(store: Store, search: Search) -> Iterator[Record]:
    # A long board's outlines take half a megabyte in memory.
    for page in find_pages(store, search, size=_RECORDS_AT_ONCE):
        yield from with_documents(store, page)


def last_stored(store: Store, count: int) -> list[Summary]:
    """Not the newest by time of scanning, which a line that works off a backlog would be missing from."""
    with store.reading() as connection:
        rows = connection.execute(select(boards).order_by(boards.c.number.desc()).limit(count))
        return [summary_of(row) for row in rows.mappings()]


def recent_values(store: Store) -> dict[str, list[str]]:
    """The lots, species, sizes and grades of the latest boards, to suggest."""
    names = ("lot", "species", "size", "grade")
    with store.reading() as connection:
        rows = connection.execute(select(*boards.c[names]).order_by(boards.c.number.desc()).limit(_RECENT)).all()
    return {name: sorted({row[index] for row in rows} - {None, ""}) for index, name in enumerate(names)}


def _best_index(connection: Connection, search: Search) -> tuple[Table, tuple[str, ...]]:
    """The index with the rarest matches, which is the one that must go furthest back for a few pages of them.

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
    """Conditions that no planner can take to another index."""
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
