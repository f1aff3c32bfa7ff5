"""The numbers in a table of spectra. Thousands of them share one decimal mark, so "133,333" is not in doubt."""

import math
import re
import unicodedata
from collections.abc import Iterable

from woodlens.io.tables import Cell, parse_number

_NUMBER = re.compile(r"[+-]?(\d[\d.,'\u2019]*|[.,]\d+)([eE][+-]?\d+)?( ?%)?")
_NOT_MEASURED = re.compile(r"|[+-]?(nan|inf|infinity|∞)|n/?a|#n/a|null|none|-+|\?", re.IGNORECASE)


def is_number(cell: Cell) -> bool:
    return not isinstance(cell, str) or _NUMBER.fullmatch(_plain(cell)) is not None


def _plain(text: str) -> str:
    return (
        text
        if text.isascii()
        else unicodedata.normalize("NFKC", text.replace("\u00a0", "").replace("\u202f", "")).replace("\u2212", "-")
    )


def decimal_mark(cells: Iterable[Cell]) -> str:
    """The mark that most of the cells use last, leaving out those where it could group thousands."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    clear = [text for text in texts if not re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", text)]
    for voters in (clear, texts):
        if lead := sum((text.rfind(",") > text.rfind(".")) - (text.rfind(".") > text.rfind(",")) for text in voters):
            return "," if lead > 0 else "."
    return "."


def to_number(cell: Cell, mark: str) -> float:
    """NaN for a point that was not measured. Raises ValueError with what is wrong."""
    if not isinstance(cell, str):
        return cell
    text = _plain(cell).rstrip("% ")
    if ("," if mark == "." else ".") not in text and "_" not in text:
        try:
            return float(text.replace(",", "."))
        except ValueError:
            pass
    return math.nan if _NOT_MEASURED.fullmatch(text) else parse_number(text)
