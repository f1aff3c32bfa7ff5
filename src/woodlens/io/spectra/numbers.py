"""The numbers in a table of spectra. They share one decimal mark, so "133,333" is seldom in doubt."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import numpy as np

from woodlens.core import Array, InputError
from woodlens.io.tables import Cell, parse_number

_NUMBER = re.compile(r"[+-]?(\d[\d.,'\u2019]*|[.,]\d+)([eE][+-]?\d+)?( ?%)?")
_NOT_MEASURED = re.compile(r"|[+-]?(nan|inf|infinity|∞)|n/?a|#n/a|null|none|-+|\?", re.IGNORECASE)
_MAY_BE_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def is_number(cell: Cell) -> bool:
    return not isinstance(cell, str) or _NUMBER.fullmatch(_plain(cell)) is not None


def decimal_mark(cells: Iterable[Cell]) -> str:
    """The mark that most of the cells use last. Empty if it could group thousands in all that have one."""
    clear = [cell for cell in cells if isinstance(cell, str) and not _MAY_BE_GROUPED.fullmatch(cell)]
    lead = sum((text.rfind(",") > text.rfind(".")) - (text.rfind(".") > text.rfind(",")) for text in clear)
    return "," if lead > 0 else "." if lead else ""


def to_numbers(cells: Sequence[Cell], mark: str, refusal: Callable[[int, str], InputError]) -> Array:
    """One spectrum's or axis's values, with NaN where none was measured.

    `refusal` makes the error from a cell's index and what is wrong with it.
    """
    # A mark that every value has is the decimal mark. In "1,250" beside "980", it may group thousands.
    mark = mark or next((each for each in ".," if all(each in str(cell) for cell in cells if is_number(cell))), "")
    with suppress(TypeError, ValueError):
        text = "|".join(cells)  # type: ignore[arg-type]
        if _has_only(mark, text):
            return np.array(text.replace(",", ".").split("|"), float).reshape(len(cells))
    values = np.empty(len(cells))
    for index, cell in enumerate(cells):
        try:
            values[index] = _to_number(cell, mark) if isinstance(cell, str) else cell
        except ValueError as error:
            raise refusal(index, str(error)) from None
    return values


def _to_number(cell: str, mark: str) -> float:
    text = _plain(cell).rstrip("% ")
    if _has_only(mark, text):
        with suppress(ValueError):
            return float(text.replace(",", "."))
    return math.nan if _NOT_MEASURED.fullmatch(text) else parse_number(text)


def _has_only(mark: str, text: str) -> bool:
    """Whether the text has no other decimal mark, and no underscore, since `float` takes "1_0" for ten."""
    return not any(other in text for other in ".,_" if other != mark)


def _plain(text: str) -> str:
    return (
        text
        if text.isascii()
        else unicodedata.normalize("NFKC", text.replace("\u00a0", "").replace("\u202f", "")).replace("\u2212", "-")
    )
