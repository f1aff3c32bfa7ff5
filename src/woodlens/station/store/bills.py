"""The counts of cut bills. A count is its quantity less the pieces in the plans of the boards that were cut for it.

Restoring a board can take a count below 0. It is then shown, and planned for, as 0.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from woodlens.boards import Saw
from woodlens.core import CutPlan
from woodlens.station.setup import Setup
from woodlens.station.store import Store
from woodlens.station.store.lines import STOPPED, line_statuses
from woodlens.station.store.tables import bill_parts, bill_pieces, boards, lines, setups

_KEY = ("bill", "part", "length_mm", "quantity")


@dataclass(frozen=True)
class Remainder:
    """What remains of one part of a cut bill. A part is identified by the first four fields."""

    bill: str
    part: str
    length_mm: float
    quantity: int
    remaining: int
    # False for an earlier order, and for a part whose length or quantity has since been changed.
    in_use: bool = False


def remainders(store: Store, station: Setup | None = None) -> list[Remainder]:
    """The bills in use, also before their first board, and then all earlier counts."""
    present = _bills_in_use(store, station)
    with store.reading() as connection:
        rows = connection.execute(select(*bill_parts.c[(*_KEY, "remaining")]).order_by(*bill_parts.primary_key))
        stored = {tuple(row[:-1]): max(row.remaining, 0) for row in rows}
    keys = [
        (name, part["name"], part["length_mm"], part["quantity"])
        for name, bill in present.items()
        for part in bill["parts"]
        if part["quantity"] is not None
    ]
    in_use = [Remainder(*key, stored.pop(key, key[-1]), in_use=True) for key in keys]
    return in_use + [Remainder(*key, remaining=remaining) for key, remaining in stored.items()]  # type: ignore[misc]


def restart_bill(store: Store, bill: str) -> bool:
    """Put a bill's quantities back, for a repeat order. False if nothing was ever cut for such a bill."""
    with store.writing() as connection:
        connection.execute(delete(bill_pieces).where(bill_pieces.c.bill == bill))
        refill = update(bill_parts).where(bill_parts.c.bill == bill).values(remaining=bill_parts.c.quantity)
        return connection.execute(refill).rowcount > 0


@contextmanager
def counting_down(connection: Connection, bill: str, saw: Saw | None) -> Iterator[dict[int, CutPlan | None]]:
    """Load the bill's counts into the saw, and store them again after the block.

    The block stores its boards, and puts their plans in the yielded dictionary under their numbers.
    """
    plans: dict[int, CutPlan | None] = {}
    if saw is None or not saw.remaining:
        yield plans
        return
    rows = connection.execute(select(bill_parts).where(bill_parts.c.bill == bill))
    stored = {(row.bill, row.part, row.length_mm, row.quantity): row.remaining for row in rows}
    keys = {
        part.name: (bill, part.name, part.length_mm, part.quantity) for part in saw.parts if part.quantity is not None
    }
    before = {name: max(stored.get(key, key[-1]), 0) for name, key in keys.items()}
    saw.remaining = dict(before)
    yield plans
    columns = {name: dict(zip(_KEY, key, strict=True)) for name, key in keys.items()}
    for name, left in saw.remaining.items():
        if keys[name] not in stored:
            connection.execute(insert(bill_parts), columns[name] | {"remaining": left})
        elif left != before[name]:
            connection.execute(update(bill_parts).filter_by(**columns[name]).values(remaining=left))
    taken = [
        columns[name] | {"number": number, "pieces": pieces}
        for number, plan in plans.items()
        for name, pieces in pieces_by_part(plan).items()
        if name in columns
    ]
    if taken:
        connection.execute(insert(bill_pieces), taken)


def open_to_board(connection: Connection, number: int) -> dict[str, int]:
    """For each count that a board was cut for, the pieces that it holds and those that no board holds."""
    return {row.part: row.pieces + max(row.remaining, 0) for row in _counts_of(connection, number)}


def recount(connection: Connection, number: int, plan: CutPlan | None) -> None:
    """Make the counts agree with a board's new plan. A count that was started again since is left as it is."""
    wanted = pieces_by_part(plan)
    for row in _counts_of(connection, number):
        more = wanted[row.part] - row.pieces
        key = {name: getattr(row, name) for name in _KEY}
        connection.execute(update(bill_parts).filter_by(**key).values(remaining=row.remaining - more))
        connection.execute(update(bill_pieces).filter_by(number=number, part=row.part).values(pieces=wanted[row.part]))


def pieces_by_part(plan: CutPlan | None) -> Counter[str]:
    return Counter(piece.part for piece in (plan.pieces if plan else ()))


def _counts_of(connection: Connection, number: int) -> Iterable[Any]:
    same_part = [bill_parts.c[name] == bill_pieces.c[name] for name in _KEY]
    query = select(bill_pieces, bill_parts.c.remaining).where(bill_pieces.c.number == number, *same_part)
    return connection.execute(query).all()


def _bills_in_use(store: Store, station: Setup | None) -> dict[str, Any]:
    """By name. A running line's version of a bill goes first, and that of the newest board last."""
    states = {line.name: line.state for line in line_statuses(store)}
    with store.reading() as connection:
        of_lines = connection.execute(select(lines.c.name, setups.c.account).join(setups, lines.c.setup == setups.c.id))
        listed = [(states[name] == STOPPED, provenance) for name, provenance in of_lines if name in states]
        newest = select(boards.c.setup).order_by(boards.c.number.desc()).limit(1).scalar_subquery()
        of_boards = connection.scalars(select(setups.c.account).where(setups.c.id == newest)).all()
    running, stopped = ([each for is_stopped, each in listed if is_stopped == wanted] for wanted in (False, True))
    bills: dict[str, Any] = {}
    for provenance in (*running, *([station.provenance] if station else []), *stopped, *of_boards):
        if bill := provenance["cut_bill"]:
            bills.setdefault(bill["name"], bill)
    return bills
