"""The room that the history takes: how fast it grows, and deleting old pictures."""

import logging
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from sqlalchemy import Connection, Text, cast, delete, exists, func, select

from woodlens.station.store import Store, StoreUnavailableError, now_ms
from woodlens.station.store.tables import NEEDS_REVIEW, boards, corrections, pictures, results

_DAY_MS, _HOUR_MS = 86_400_000, 3_600_000
# The growth is the rate of boards over these days, times the size of the newest few.
_RECENT_DAYS, _SAMPLED_BOARDS = 7, 20
# A board's rows in the search tables and their indexes.
_INDEX_BYTES = 2000
# The line can store boards between two of these transactions.
_PICTURES_AT_ONCE = 50


@dataclass(frozen=True)
class Space:
    # None for PostgreSQL, whose disk the station cannot see.
    free_bytes: int | None
    # What the boards of an average recent day add, before any pictures are deleted.
    bytes_a_day: int
    # None if the free space is not known, or if no boards came lately.
    days_left: int | None


def measure_space(store: Store, keep_pictures_days: float | None = None) -> Space:
    with store.reading() as connection:
        free = _free_bytes(connection, Path(store.name)) if store.is_sqlite else None
        last = connection.scalar(select(func.max(boards.c.number))) or 0
        recent, days = _boards_within(connection, _RECENT_DAYS, last)
        picture_bytes, result_bytes = (
            (connection.scalar(select(func.sum(size)).where(table.c.number > last - _SAMPLED_BOARDS)) or 0)
            / max(min(last, _SAMPLED_BOARDS), 1)
            for table, size in (
                (pictures, func.length(pictures.c.jpeg)),
                (results, func.length(cast(results.c.document, Text)) + _INDEX_BYTES),
            )
        )
        with_pictures = _boards_within(connection, keep_pictures_days, last)[0] if keep_pictures_days else 0
    rate = recent / days
    growth = rate * (picture_bytes + result_bytes)
    if free is None or not growth:
        return Space(free, round(growth), None)
    days_left = free / growth
    if keep_pictures_days and result_bytes:
        # Once the oldest pictures are being deleted, only the results add up.
        still_needed = max(rate * keep_pictures_days - with_pictures, 0) * picture_bytes
        days_left = max(days_left, (free - still_needed) / (rate * result_bytes))
    return Space(free, round(growth), int(days_left))


def delete_old_pictures(store: Store, days: float, stop: Event | None = None) -> int:
    """Delete the pictures of boards older than `days`, unless they were reviewed or need to be. Returns how many."""
    is_correction = exists().where(
        corrections.c.number == results.c.number, corrections.c.revision == results.c.revision
    )
    is_reviewed = exists().where(results.c.number == boards.c.number, results.c.revision > 0, ~is_correction)
    is_old = boards.c.time_ms < _days_ago_ms(days)
    unwanted = select(boards.c.number).where(is_old, boards.c.status.is_distinct_from(NEEDS_REVIEW), ~is_reviewed)
    found = unwanted.join(pictures).order_by(pictures.c.number).limit(_PICTURES_AT_ONCE)
    deleted = last = 0
    while not (stop and stop.is_set()):
        with store.reading() as connection:
            numbers = connection.scalars(found.where(pictures.c.number > last)).all()
        if not numbers:
            break
        with store.writing() as connection:
            still = unwanted.where(boards.c.number.in_(numbers))
            deleted += connection.execute(delete(pictures).where(pictures.c.number.in_(still))).rowcount
        last = numbers[-1]
    return deleted


@contextmanager
def keeping_pictures(store: Store, days: float | None) -> Iterator[None]:
    """Delete old pictures now and once an hour, in a thread, for as long as the block runs. None keeps them all."""
    stop, log = Event(), logging.getLogger("woodlens")

    def run(days: float) -> None:
        while not stop.is_set():
            try:
                if deleted := delete_old_pictures(store, days, stop):
                    log.info("deleted %s pictures that were older than %g days", f"{deleted:,}", days)
            except StoreUnavailableError as error:
                log.warning("%s: old pictures were not deleted", error)
            stop.wait(_HOUR_MS / 1000)

    with ThreadPoolExecutor(1, "woodlens-pictures") as thread:
        deleting = thread.submit(run, days) if days else None
        try:
            yield
        finally:
            stop.set()
    if deleting:
        deleting.result()


def _days_ago_ms(days: float) -> int:
    return int(max(now_ms() - days * _DAY_MS, 0))


def _free_bytes(connection: Connection, file: Path) -> int:
    """SQLite fills the room of deleted pictures before its file grows."""
    pages = connection.exec_driver_sql("SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size")
    return shutil.disk_usage(file.parent).free + pages.scalar_one()


def _boards_within(connection: Connection, days: float, last_number: int) -> tuple[int, float]:
    """About how many boards came in the last `days`, and the days since the first of them. Counting would be slow."""
    since = boards.c.time_ms >= _days_ago_ms(days)
    first = connection.execute(select(*boards.c["number", "time_ms"]).where(since).order_by("time_ms").limit(1)).first()
    if first is None:
        return 0, days
    return last_number - first.number + 1, max(now_ms() - first.time_ms, _HOUR_MS) / _DAY_MS
