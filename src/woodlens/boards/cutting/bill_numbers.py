"""The numbers in a cut bill: sizes in millimetres, inches or feet, and values in any currency."""

import re
import unicodedata
from functools import partial

from woodlens.io import Row, Table, decimal_mark, parse_number

_INCH_MM, _FOOT_MM = 25.4, 304.8
_UNITS_MM = {"mm": 1.0} | dict.fromkeys(("in", "inch", "inches"), _INCH_MM) | dict.fromkeys(("ft", "feet"), _FOOT_MM)
_FIELDS = ("length_mm", "value", "quantity", "width_mm", "max_length_mm")
# A bill may give a size in two units, each rounded.
_SAME_MM = 1

_SIGNS = str.maketrans("\u2032\u2019\u201d\u201c\u2044\u2013", "''\"\"/-")
_INCHES = r"(?:\"|''|in\.?|inch|inches)"
_FEET = r"(?:'|ft\.?|feet|foot)"
# The inches after feet have at most two digits, because 1'200 is how the Swiss write 1200.
_MARKED = re.compile(
    rf"(?P<mm>.+)mm|(?P<feet>[\d.,/ -]+){_FEET}(?:[ ,-]*(?P<rest>(?!\d{{3}})\d[\d.,/ -]*){_INCHES}?)?"
    rf"|(?P<inches>.+){_INCHES}"
)
_PLAIN = re.compile(r"\d+(\.\d\d?)?")
_FRACTION = re.compile(r"(?:(\d+)[ -]+)?(\d+) ?/ ?(\d+)")


def size_columns(field: str) -> dict[str, float | None]:
    """The columns that can hold a field of `Part`, each with the millimetres in its unit, if it names one."""
    name = field.removesuffix("_mm")
    return {f"{name}_{unit}": mm for unit, mm in _UNITS_MM.items() if name != field} | {name: None}


class BillNumbers:
    """Reads the fields of `Part` that are numbers from the rows of one bill."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.columns: dict[str, dict[str, float | None]] = {}
        for field in _FIELDS:
            found = {column: unit for column, unit in size_columns(field).items() if column in table.columns}
            # Beside length_mm, a plain length is the mill's own column.
            self.columns[field] = {column: unit for column, unit in found.items() if unit} or found
        cells = {row.cells.get(column) for each in self.columns.values() for column in each for row in table.rows}
        self._mark = decimal_mark(re.sub(r"^[^\d.,]+|\D+$", "", cell) for cell in cells if isinstance(cell, str))

    def read(self, row: Row, field: str) -> float | None:
        """The field's value, with a size in millimetres; None if it is empty."""
        if not field.endswith("_mm"):
            return self._table.number(row, field, self._amount)
        sizes = {}
        for column, unit_mm in self.columns[field].items():
            if text := row.text(column):
                # A spreadsheet's own number always has a decimal point.
                mark = self._mark if isinstance(row.cells[column], str) else "."
                parse = partial(parse_size, unit_mm=unit_mm, mark=mark)
                sizes[column] = self._table.number(Row(row.number, {column: text}), column, parse) or 0
        if sizes and max(sizes.values()) - min(sizes.values()) > _SAME_MM:
            raise self._table.error(row, f"""{" and ".join(sizes)} differ: give the size once, such as 7' 6\"""")
        return next(iter(sizes.values()), None)

    def _amount(self, text: str) -> float:
        if not text.isascii():
            text = "".join(each for each in unicodedata.normalize("NFKC", text) if unicodedata.category(each) != "Sc")
        return parse_number(text.replace("$", ""), self._mark)


def parse_size(text: str, unit_mm: float | None, mark: str = "") -> float:
    """A size in millimetres. A unit in the text counts before the column's, which is `unit_mm`.

    >>> parse_size("23 7/8", 25.4), parse_size("7' 6", None), parse_size("600 mm", 25.4)
    (606.425, 2286.0, 600.0)
    """
    if unit_mm and _PLAIN.fullmatch(text):
        return round(float(text) * unit_mm, 6)
    if not text.isascii():
        # Without a space before it, the fraction in "23⅞" would become 237/8.
        text = unicodedata.normalize("NFKC", re.sub(r"(?<=[0-9])(?=[¼-¾⅐-⅞¹²³⁴-⁹])", " ", text)).translate(_SIGNS)
    terms = [(text, unit_mm)]
    if marked := _MARKED.fullmatch(text.casefold()):
        units = {"mm": 1.0, "feet": _FOOT_MM, "rest": _INCH_MM, "inches": _INCH_MM}
        terms = [(marked[name], unit) for name, unit in units.items() if marked[name]]
    return round(sum(_millimetres(number.strip(), unit, mark) for number, unit in terms), 6)


def _millimetres(text: str, unit_mm: float | None, mark: str) -> float:
    if unit_mm is None:
        raise ValueError("has no unit: end the column's name in _mm, _in or _ft")
    if fraction := _FRACTION.fullmatch(text):
        whole, over, under = (int(number or 0) for number in fraction.groups())
        if unit_mm == 1:
            raise ValueError("looks like inches: end the column's name in _in, or write millimetres")
        if over >= under:
            raise ValueError("is not a proper fraction: write it like 23 7/8")
        return (whole + over / under) * unit_mm
    # No part measures thousands of inches, or hundreds of metres, so these marks cannot group thousands.
    if decimals := re.fullmatch(r"\d{3}([.,])\d{3}" if unit_mm == 1 else r"\d+([.,])\d{3}", text):
        mark = decimals[1]
    return parse_number(text, mark) * unit_mm
