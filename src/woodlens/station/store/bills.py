"""What remains of each cut bill. Everything that stores boards under one bill's name counts down together."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select, update

from woodlens.boards.cutting.saw import Saw
from woodlens.station.store.database import Store
from woodlens.station.store.tables import bill_parts


@dataclass(frozen=True)
class Remainder:
    bill: str
    part: str
    length_mm: float
    quantity: int
    remaining: int


@contextmanager
def counting_down(connection: Connection, bill: str, saw: Saw | None) -> Iterator[None]:
    """Give the saw what remains, and afterwards keep what it left. A part with a new length or quantity starts anew."""
    if saw is None or not saw.remaining:
        yield
        return
    stored = {row.part: row for row in connection.execute(select(bill_parts).where(bill_parts.c.bill == bill))}
    limited = [(part.name, part.length_mm, part.quantity) for part in saw.parts if part.quantity is not None]
    for name, length, quantity in limited:
        row = stored.get(name)
        saw.remaining[name] = row.remaining if row and (row.length_mm, row.quantity) == (length, quantity) else quantity
    yield
    connection.execute(delete(bill_parts).where(bill_parts.c.bill == bill, bill_parts.c.part.in_(saw.remaining)))
    connection.execute(insert(bill_parts), [vars(Remainder(bill, *part, saw.remaining[part[0]])) for part in limited])


def remainders(store: Store) -> list[Remainder]:
    with store.reading() as connection:
        rows = connection.execute(select(bill_parts).order_by(bill_parts.c.bill, bill_parts.c.part))
        return [Remainder(**row) for row in rows.mappings()]


def restart_bill(store: Store, bill: str) -> bool:
    """Put a bill's quantities back, for a repeat order. False if there is no such bill."""
    with store.writing() as connection:
        refill = update(bill_parts).where(bill_parts.c.bill == bill).values(remaining=bill_parts.c.quantity)
        return connection.execute(refill).rowcount > 0
