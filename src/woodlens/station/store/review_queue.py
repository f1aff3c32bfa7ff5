"""Which board each grader gets next. A board that one of them has open is given to no other."""

from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, delete, exists, insert, select

from woodlens.station.store import Store, now_ms
from woodlens.station.store.search import NOT_VOID, Search, matching
from woodlens.station.store.tables import boards, claims, pictures

# The page renews its claim well within this. A browser runs a hidden page's timers only once a minute.
_CLAIM_MS = 90_000


class Turn(NamedTuple):
    """A grader's next board, and the queue that it is from."""

    number: int
    queue: Search


def take_next(store: Store, search: Search, grader: str, *, after: int | None = None) -> Turn | None:
    """Claim the board that follows `after`. Past the oldest, start again with those that were skipped or are newer.

    Unless the search names a status, a start gives the boards that need review first, as a queue of their own.
    """
    urgent = [(replace(search, status="needs_review"), None)] if search.status is None and after is None else []
    with store.reading() as connection:
        for queue, start in dict.fromkeys([*urgent, (search, after), (search, None)]):
            # The search may be slow, so it is made outside the transaction, and again if another grader came first.
            while number := connection.scalar(_free(connection, queue, grader, start).where(boards.c.number != after)):
                if claim(store, number, grader):
                    return Turn(number, queue)
    return None


def claim(store: Store, number: int, grader: str) -> bool:
    """Give up the grader's last board, and claim this one. False if another grader has it open."""
    with store.writing() as connection:
        connection.execute(delete(claims).where((claims.c.grader == grader) | (claims.c.until_ms < now_ms())))
        if connection.scalar(select(exists().where(claims.c.number == number))):
            return False
        connection.execute(insert(claims), {"grader": grader, "number": number, "until_ms": now_ms() + _CLAIM_MS})
        return True


def waiting(store: Store, search: Search, limit: int) -> list[int]:
    """The newest boards of a queue, whether or not a grader has them open."""
    with store.reading() as connection:
        return list(connection.scalars(_unconfirmed(connection, search, None).limit(limit)))


def _free(connection: Connection, search: Search, grader: str, after: int | None) -> Select[Any]:
    others = select(claims.c.number).where(claims.c.grader != grader, claims.c.until_ms >= now_ms())
    return _unconfirmed(connection, search, after).where(boards.c.number.not_in(others)).limit(1)


def _unconfirmed(connection: Connection, search: Search, after: int | None) -> Select[Any]:
    has_picture = exists().where(pictures.c.number == boards.c.number)
    query = matching(connection, search, after=after).with_only_columns(boards.c.number)
    return query.where(boards.c.length_mm.is_not(None), ~boards.c.confirmed, NOT_VOID, has_picture)
