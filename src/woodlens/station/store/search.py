"""Reading boards from the history. A search goes newest first, in a time that does not grow with the history."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import batched
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Select, Table, exists, false, func, select, tuple_

from woodlens.core import WoodlensError
from woodlens.io import column_key, natural_key
from woodlens.station.records import BoardRecord, Summary, normalise_label, storable
from woodlens.station.store import Store
from woodlens.station.store.rows import summary_of
from woodlens.station.store.tables import SEARCH_INDEXES, VOIDED, boards, kinds, pictures, results, setups

PAGE = 50
LARGEST_NUMBER = 2**31 - 1
Status = Literal["not_inspected", "needs_review", "confirmed", "void"]
NOT_VOID = boards.c.status.is_distinct_from(VOIDED)

_PROBE = 200
_RECENT = 500
_RECORDS_AT_ONCE = 20
_FIRST_DAY, _LAST_DAY = date(1971, 1, 1), date(2999, 1, 1)


class NotFoundError(WoodlensError):
    """There is no such board, line or bill."""


@dataclass(frozen=True)
class Search:
    """A board must match every field that is set. `since` and `until` are local days, and both are included.

    A void board is found only by its `number`, or by the status "void".
    """

    number: int | None = None
    lot: str | None = None
    species: str | None = None
    size: str | None = None
    grade: str | None = None
    kind: str | None = None
    status: Status | None = None
    since: date | None = None
    until: date | None = None
    from_number: int | None = None
    to_number: int | None = None

    @property
    def is_limited(self) -> bool:
        limits = (self.number, self.since, self.until, self.from_number, self.to_number)
        return bool(self.terms()) or any(limit is not None for limit in limits)

    def terms(self) -> dict[str, str]:
        """The value that each column must have."""
        terms = {name: normalise_label(name, getattr(self, name) or "") for name in ("lot", "species", "size")}
        terms |= {"grade": storable(self.grade or ""), "kind": column_key(self.kind or ""), "status": self.status or ""}
        return {name: term for name, term in terms.items() if term}


def matching(connection: Connection, search: Search, *, after: int | None = None) -> Select[Any]:
    """The rows of `boards` that match, newest first; with `after`, those that follow that board."""
    if search.number is not None:
        wanted = boards.c.number == search.number if 0 < search.number <= LARGEST_NUMBER else false()
        filters = [*_unindexed(search.terms()), *_period(boards, search), *_numbers(search)]
        return select(boards).where(wanted if after is None else false(), *filters)
    terms = search.terms()
    table, columns = _best_index(connection, search)
    query = select(boards) if table is boards else select(boards).join_from(kinds, boards)
    query = _along_index(query, table, {name: terms.pop(name) for name in columns}, search).where(*_unindexed(terms))
    query = query.where(*_numbers(search), *([] if search.status else [NOT_VOID]))
    if after is not None:
        time_ms = connection.scalar(select(boards.c.time_ms).where(boards.c.number == after)) or 0
        query = query.where(tuple_(table.c.time_ms, table.c.number) < (time_ms, after))
    return query


def count_boards(store: Store, search: Search) -> int:
    with store.reading() as connection:
        query = matching(connection, search).order_by(None)
        return connection.execute(query.with_only_columns(func.count(boards.c.number))).scalar_one()


def find_page(store: Store, search: Search, *, after: int | None = None, limit: int = PAGE) -> list[Summary]:
    with store.reading() as connection:
        rows = connection.execute(matching(connection, search, after=after).limit(limit))
        return [summary_of(row) for row in rows.mappings()]


def with_documents(store: Store, summaries: Sequence[Summary]) -> list[BoardRecord]:
    revisions = {summary.number: summary.revision for summary in summaries}
    query = select(results).where(results.c.number.in_(revisions)).order_by(results.c.revision)
    with store.reading() as connection:
        rows = connection.execute(query)
        documents = {row.number: row.document for row in rows if row.revision <= revisions[row.number]}
    return [BoardRecord(summary, documents.get(summary.number)) for summary in summaries]


def with_pictures(store: Store, summaries: Sequence[Summary]) -> set[int]:
    """The numbers of those that still have their pictures."""
    query = select(pictures.c.number).where(pictures.c.number.in_([summary.number for summary in summaries]))
    with store.reading() as connection:
        return set(connection.scalars(query))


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
    values = {name: {row[index] for row in rows} - {None, ""} for index, name in enumerate(names)}
    return {name: sorted(sorted(own), key=natural_key) for name, own in values.items()}


def stored_kinds(store: Store) -> set[str]:
    """The kinds that the history's models knew, which rules may therefore name."""
    with store.reading() as connection:
        return {kind for setup in connection.scalars(select(setups.c.account)) for kind in setup["model"]["kinds"]}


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


def _numbers(search: Search) -> Iterator[ColumnElement[bool]]:
    for bound, compare in ((search.from_number, operator.ge), (search.to_number, operator.le)):
        if bound is not None:
            yield compare(boards.c.number, min(max(bound, 0), LARGEST_NUMBER))


def _period(table: Table, search: Search) -> Iterator[ColumnElement[bool]]:
    def start_ms(day: date, later: int) -> int:
        day = min(max(day, _FIRST_DAY), _LAST_DAY) + timedelta(days=later)
        return int(datetime(day.year, day.month, day.day).timestamp() * 1000)

    if search.since:
        yield table.c.time_ms >= start_ms(search.since, 0)
    if search.until:
        yield table.c.time_ms < start_ms(search.until, 1)
