"""The cut bill: the parts that a mill wants, read from a CSV file or a spreadsheet."""

import math
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from woodlens.core.errors import InputError, UsageError
from woodlens.io.files import PathLike
from woodlens.io.tables import Row, Table, column_key, read_table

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
    name: str
    length_mm: float
    # Of a piece of `length_mm`. A longer piece of a random-length part is worth more in proportion.
    value: float
    # None is any number.
    quantity: int | None = None
    # A grade's name.
    quality: str = CLEAR
    # The narrowest board that it can be cut from.
    width_mm: float | None = None
    # Set for a part of random length.
    max_length_mm: float | None = None


def parts_of(bill: PathLike | Sequence[Part], *, grades: Collection[str] | None) -> tuple[Part, ...]:
    return read_bill(bill, grades=grades) if isinstance(bill, str | os.PathLike) else tuple(bill)


def read_bill(path: PathLike, *, grades: Collection[str] | None) -> tuple[Part, ...]:
    """Each part's quality must be clear wood or one of `grades`, unless that is None."""
    try:
        table = read_table(path, needs=[[column] for column in _NEEDED])
        _refuse_misspelt_columns(table)
        parts: dict[str, Part] = {}
        for row in _without_totals(table):
            part = _part(table, row, grades)
            if parts.setdefault(part.name, part) is not part:
                raise table.error(row, f'an earlier part is also named "{part.name}": give each its own name')
    except InputError as error:
        raise UsageError(str(error)) from error
    if not parts:
        raise UsageError(f"{path}: the cut bill has no parts")
    return tuple(parts.values())


def _without_totals(table: Table) -> list[Row]:
    """A row of sums under the table would otherwise be cut as one long, precious part."""
    rows: list[Row] = []
    above = since_last_sum = 0.0
    for row in table.rows:
        name = column_key(row.text("part"))
        length = None if _TOTAL.fullmatch(name) else table.number(row, "length_mm")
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
    for name, words in _OPTIONAL.items():
        for column in set(table.columns) - {*_NEEDED, *_OPTIONAL} if name not in table.columns else ():
            if words & set(column.split("_")) or get_close_matches(column, [name], cutoff=0.85):
                raise InputError(table.path, f"the column {column} would be ignored: name it {name}, or remove it")


def _part(table: Table, row: Row, grades: Collection[str] | None) -> Part:
    def number(column: str, least: float) -> float | None:
        found = table.number(row, column)
        if found is not None and not least <= found <= _LARGEST:
            raise table.error(row, f"{column} is {found:g}, and must be at least {least:g} and at most {_LARGEST:,}")
        return found

    length, value = number("length_mm", SHORTEST_PART_MM), number("value", 0)
    if not row.text("part") or length is None or value is None:
        raise table.error(row, f"{next(column for column in _NEEDED if not row.text(column))} is empty")
    quantity = number("quantity", 0)
    if quantity is not None and not quantity.is_integer():
        raise table.error(row, f"quantity is {quantity:g}, which is not a whole number")
    written = row.text("quality") or CLEAR
    spellings = {name.casefold(): name for name in (CLEAR, *([written] if grades is None else grades))}
    quality = spellings.get(written.casefold())
    if quality is None:
        raise table.error(row, f'quality is "{written}", which is not one of {", ".join(spellings.values())}')
    count = None if quantity is None else int(quantity)
    return Part(
        " ".join(row.text("part").split()),
        length,
        value,
        count,
        quality,
        number("width_mm", 0),
        number("max_length_mm", length),
    )
