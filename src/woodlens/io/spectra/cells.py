"""The numbers and units in a spectrum's file, from the many ways that files spell them.

A table's numbers share one decimal mark, so "133,333" is seldom in doubt.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from woodlens.core import (
    ABSORBANCE,
    COUNTS,
    KUBELKA_MUNK,
    NM,
    REFLECTANCE,
    TRANSMITTANCE,
    UM,
    UNKNOWN_UNIT,
    WAVENUMBER,
    Array,
    InputError,
)
from woodlens.io.tables import MAY_BE_GROUPED, Cell, decimal_mark, parse_number

_NUMBER = re.compile(r"[+-]?(\d[\d.,'\u2019]*|[.,]\d+)([eE][+-]?\d+)?( ?%)?")
_NOT_MEASURED = re.compile(r"|[+-]?(nan|inf|infinity|∞)|n/?a|#n/a|null|none|-+|\?", re.IGNORECASE)

_X_SPELLINGS = {
    "raman shift": r"raman",
    WAVENUMBER: r"wave ?numbers?|1 ?/ ?cm|cm ?(\^? ?[-\u2212]?1|⁻¹)|wellenzahl",
    UM: r"micro(ns?\b|met)|(?<![a-z])[uµμ]m(?![a-z])",
    NM: r"nanomet|(?<![a-z])nm(?![a-z])",
}
_Y_SPELLINGS = {
    KUBELKA_MUNK: r"kubelka|(?<![a-z])f\(r\)",
    ABSORBANCE: r"absorb|^- ?log|log ?(10)? ?\(? ?1 ?/ ?[rt]|(?<![a-z])abs(?![a-z])",
    REFLECTANCE: r"refle[ckx]t|reflexion|% ?r(?![a-z])|(?<![a-z])r ?[(\[]?%|tgt\.? ?/ ?ref",
    TRANSMITTANCE: r"transmi|% ?t(?![a-z])|(?<![a-z])t ?[(\[]?%",
    COUNTS: r"counts|\bdn ?\(",
}
# These are worked out from the readings of a specimen and of a reference.
RATIOS = (REFLECTANCE, TRANSMITTANCE, ABSORBANCE, KUBELKA_MUNK)
# How the heading of a column of wavelengths begins.
AXIS_HEADING = re.compile(r"^\W*(wave|welle|lambda|λ|x$|wv?l\b|nm\b|cm-1)", re.IGNORECASE)
# The ranges of ultraviolet to near-infrared instruments, and of Fourier-transform ones.
_USUAL_RANGES = {UM: (0.15, 2.7), NM: (150, 2700), WAVENUMBER: (150, 30_000)}
_MOST_MICROMETRES = 100
# This many cells of a table are enough to show its decimal mark.
VOTING_CELLS = 50


def is_number(cell: Cell) -> bool:
    return not isinstance(cell, str) or _NUMBER.fullmatch(_plain(cell)) is not None


def to_axis(cells: Sequence[Cell], unit: str, table_mark: str, refusal: Callable[[int, str], InputError]) -> Array:
    """The wavelengths. Whether "1,000" is one or a thousand is told by the others, the unit, or the table's values."""
    voting = [cell for cell in (*cells[:: len(cells) // VOTING_CELLS + 1], cells[-1]) if isinstance(cell, str)]
    doubtful = next(filter(None, map(MAY_BE_GROUPED.fullmatch, voting)), None)
    if (mark := decimal_mark(voting)) or not doubtful:
        return to_numbers(cells, mark or table_mark, refusal)
    if unit == UM or any(re.match(r"\d{3}[.,]", cell) for cell in voting):
        mark = doubtful[1]
    elif unit in (NM, WAVENUMBER) or any(re.fullmatch(r"\d{3}", cell) for cell in voting):
        mark = "." if doubtful[1] == "," else ","
    elif not table_mark and doubtful[1] == ",":
        cause = "could be thousands or decimals: name the unit, or write it without the comma"
        raise refusal(cells.index(doubtful[0]), cause)
    return to_numbers(cells, mark or table_mark, refusal)


def to_numbers(cells: Sequence[Cell], mark: str, refusal: Callable[[int, str], InputError]) -> Array:
    """One spectrum's or axis's values, with NaN where none was measured.

    `refusal` makes the error from a cell's index and what is wrong with it.
    """
    if str not in map(type, cells):
        return np.array(cells, float)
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


def x_unit_in(text: str) -> str:
    """The unit that a heading names.

    >>> x_unit_in("Wavenumber [cm-1]"), x_unit_in("wavelength_nm"), x_unit_in("column 1")
    ('cm-1', 'nm', 'unknown')
    """
    return _first_named(_X_SPELLINGS, text)


def y_unit_in(text: str) -> str:
    return _first_named(_Y_SPELLINGS, text)


def x_unit_in_title(text: str, x: Array) -> str:
    """The unit that a title names, unless it is that of a slit or a resolution, or cannot be that of `x`."""
    unit = x_unit_in(re.sub(r"\d[\s,;]*(nm|[uµμ]m|cm ?-1|1/cm)", "", text, flags=re.IGNORECASE))
    return UNKNOWN_UNIT if unit == UM and np.nanmax(x) > _MOST_MICROMETRES else unit


def known_or(unit: str, otherwise: str) -> str:
    return otherwise if unit == UNKNOWN_UNIT else unit


def likely_x_unit(x: Array) -> str:
    fitting = (unit for unit, (low, high) in _USUAL_RANGES.items() if low <= x.min() and x.max() <= high)
    return next(fitting, UNKNOWN_UNIT)


def _to_number(cell: str, mark: str) -> float:
    text = _plain(cell).rstrip("% ")
    if _has_only(mark, text):
        with suppress(ValueError):
            return float(text.replace(",", "."))
    return math.nan if _NOT_MEASURED.fullmatch(text) else parse_number(text, mark)


def _has_only(mark: str, text: str) -> bool:
    """Whether the text has no other decimal mark, and no underscore, since `float` takes "1_0" for ten."""
    return not any(other in text for other in ".,_" if other != mark)


def _plain(text: str) -> str:
    return (
        text
        if text.isascii()
        else unicodedata.normalize("NFKC", text.replace("\u00a0", "").replace("\u202f", "")).replace("\u2212", "-")
    )


def _first_named(spellings: dict[str, str], text: str) -> str:
    return next((unit for unit, pattern in spellings.items() if re.search(pattern, text, re.IGNORECASE)), UNKNOWN_UNIT)
