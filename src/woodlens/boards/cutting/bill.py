"""The cut bill: the parts that a mill wants, read from a CSV file or a spreadsheet."""

import math
import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from numbers import Real
from typing import Any

from woodlens.boards.cutting.bill_numbers import BillNumbers, size_columns
from woodlens.core import InputError, UsageError
from woodlens.io import MissingColumnsError, PathLike, Row, Table, column_key, read_table

CLEAR = "clear"
SHORTEST_PART_MM = 10
_TOTAL = re.compile(r"(^|_)(grand_)?((sub_?)?totaa?l[a-z]?|sum|summ[ae]|gesamt)(_|$)")
_LARGEST = 1_000_000_000
_NEEDED = ("part", "length_mm", "value")
# Each with the words that other names for it have.
_OPTIONAL = {
    "quantity": {"quantity", "qty", "pcs", "pieces", "count"},
    "quality": {"quality", "grade"},
    "width_mm": {"width"},
    "max_length_mm": {"max", "maximum"},
}


@dataclass(frozen=True)
class Part:
    """One line of a cut bill. Raises `UsageError` for a size, value or quantity that no saw could cut.

    >>> Part("stile", length_mm=900, value=9, quantity=40).quality
    'clear'

    Attributes:
        name: What cut plans call it.
        length_mm: Its length or, for a part of random length, its shortest length.
        value: The value of a piece of `length_mm`. A longer piece of a random-length part is worth more in proportion.
        quantity: How many are wanted. None is any number.
        quality: The name of a grade that each piece must meet.
        width_mm: The narrowest board that it can be cut from.
        max_length_mm: The longest piece, for a part of random length.
    """

    name: str
    length_mm: float
    value: float
    quantity: int | None = None
    quality: str = CLEAR
    width_mm: float | None = None
    max_length_mm: float | None = None

    def __post_init__(self) -> None:
        if not str(self.name).strip():
            raise UsageError("part is empty")
        lowest = {"length_mm": SHORTEST_PART_MM, "value": 0, "quantity": 0, "width_mm": 0}
        for name, least in (lowest | {"max_length_mm": self.length_mm}).items():
            number = getattr(self, name)
            if number is None and name not in _NEEDED:
                continue
            if not isinstance(number, Real):
                raise UsageError(f"{name} is {number!r}, which is not a number")
            if not least <= float(number) <= _LARGEST:
                raise UsageError(f"{name} is {number:g}, and must be at least {least:g} and at most {_LARGEST:,}")
        if self.quantity is not None:
            if self.quantity % 1:
                raise UsageError(f"quantity is {self.quantity:g}, which is not a whole number")
            object.__setattr__(self, "quantity", int(self.quantity))


def parts_of(bill: PathLike | Sequence[Part], *, grades: Collection[str] | None) -> tuple[Part, ...]:
    if isinstance(bill, str | os.PathLike):
        return read_bill(bill, grades=grades)
    if repeated := [name for name, count in Counter(part.name for part in bill).items() if count > 1]:
        raise UsageError(f'two parts are named "{repeated[0]}": give each its own name')
    return tuple(bill)


def read_bill(path: PathLike, *, grades: Collection[str] | None) -> tuple[Part, ...]:
    """Each part's quality must be clear wood or one of `grades`, unless that is None."""
    try:
        table = _open_table(path)
        _refuse_misspelt_columns(table)
        numbers = BillNumbers(table)
        parts: dict[str, Part] = {}
        for row in _without_totals(table, numbers):
            part = _part(table, row, numbers, grades)
            if parts.setdefault(part.name, part) is not part:
                raise table.error(row, f'an earlier part is also named "{part.name}": give each its own name')
    except InputError as error:
        raise UsageError(str(error)) from error
    if not parts:
        raise UsageError(f"{path}: the cut bill has no parts")
    return tuple(parts.values())


def _open_table(path: PathLike) -> Table:
    lengths = size_columns("length_mm")
    try:
        return read_table(path, needs=[["part"], lengths, ["value"]])
    except MissingColumnsError as error:
        # That error's message lists every spelling of every unit.
        missing = (
            "length_mm, length_in or length_ft" if names is lengths else next(iter(names)) for names in error.missing
        )
        wanted = " and ".join(f"a column named {name}" for name in missing)
        raise InputError(path, f"the table needs a header row with {wanted}") from error


def _without_totals(table: Table, numbers: BillNumbers) -> list[Row]:
    """A row of sums under the table would otherwise be cut as one long part of high value."""
    rows: list[Row] = []
    above = since_last_sum = 0.0
    for row in table.rows:
        name = column_key(row.text("part"))
        length = None if _TOTAL.fullmatch(name) else numbers.read(row, "length_mm")
        is_sum = length is not None and any(math.isclose(length, total) for total in (above, since_last_sum))
        if _TOTAL.search(name):
            if length is not None and not is_sum:
                raise table.error(row, f'"{row.text("part")}" could be a part or a total: rename it, or remove it')
            since_last_sum = 0
        elif row.text("part") or not (is_sum and len(rows) > 1 and row is table.rows[-1]):
            rows.append(row)
            above, since_last_sum = above + (length or 0), since_last_sum + (length or 0)
    return rows


def _refuse_misspelt_columns(table: Table) -> None:
    """Other columns, such as a customer, are the mill's own. One that is nearly ours would silently lose its limit."""
    own = set(table.columns).difference(*map(size_columns, (*_NEEDED, *_OPTIONAL)))
    for name, words in _OPTIONAL.items():
        for column in own if set(table.columns).isdisjoint(size_columns(name)) else ():
            if words & set(column.split("_")) or get_close_matches(column, size_columns(name), cutoff=0.85):
                raise InputError(table.path, f"the column {column} would be ignored: name it {name}, or remove it")


def _part(table: Table, row: Row, numbers: BillNumbers, grades: Collection[str] | None) -> Part:
    fields: dict[str, Any] = {name: numbers.read(row, name) for name in numbers.columns}
    if empty := [name for name in _NEEDED if fields.get(name, row.text(name) or None) is None]:
        raise table.error(row, f"{' or '.join(numbers.columns.get(empty[0], empty[:1]))} is empty")
    written = row.text("quality") or CLEAR
    spellings = {name.casefold(): name for name in (CLEAR, *([written] if grades is None else grades))}
    quality = spellings.get(written.casefold())
    if quality is None:
        raise table.error(row, f'quality is "{written}", which is not one of {", ".join(spellings.values())}')
    try:
        return Part(" ".join(row.text("part").split()), quality=quality, **fields)
    except UsageError as error:
        raise table.error(row, str(error)) from error
