"""What remains of each cut bill. A part is known by its bill's name, and its own name, length and quantity."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection, insert, select, update

from woodlens.boards import Saw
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
    """Give the saw what remains, and afterwards keep what it left."""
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


def remainders(store: Store) -> list[Remainder]:
    with store.reading() as connection:
        rows = connection.execute(select(bill_parts).order_by(*bill_parts.primary_key))
        return [Remainder(**row) for row in rows.mappings()]


def restart_bill(store: Store, bill: str) -> bool:
    """Put a bill's quantities back, for a repeat order. False if there is no such bill."""
    with store.writing() as connection:
        refill = update(bill_parts).where(bill_parts.c.bill == bill).values(remaining=bill_parts.c.quantity)
        return connection.execute(refill).rowcount > 0
