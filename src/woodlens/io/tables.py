"""Tables as people save them (CSV with any usual separator, or a spreadsheet), and CSV that is safe to open."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from woodlens.core import InputError
from woodlens.io.files import PathLike, read_text, replacing
from woodlens.io.workbooks import Cell, read_sheets

SPREADSHEET_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
TABLE_SUFFIXES = SPREADSHEET_SUFFIXES | {".csv", ".tsv", ".txt"}
_SEPARATORS = ",;\t|"
MOST_TITLE_ROWS = 30
# In this number, the mark may be a decimal mark or may group thousands.
MAY_BE_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_PLAIN = re.compile(r"\d+(\.\d\d?)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_WITH_DECIMALS = re.compile(r"[+-]?[\d\s'\u2019.,]*([.,])\d+([eE][+-]?\d+)?")


class MissingColumnsError(InputError):
    """No row of a table has all the headings that are needed."""

    # For each column that the best row lacks, the names that it could have had.
    missing: Sequence[Collection[str]] = ()


@dataclass(frozen=True)
class Row:
    # The number that an editor or a spreadsheet shows for it.
    number: int
    cells: Mapping[str, Cell]

    def text(self, column: str) -> str:
        """The cell as text; empty if the table lacks the column."""
        return cell_text(self.cells.get(column, ""))


@dataclass(frozen=True)
class Table:
    path: Path
    # The headings, as `column_key` spells them.
    columns: tuple[str, ...]
    rows: tuple[Row, ...]

    def error(self, row: Row, cause: str) -> InputError:
        return InputError(f"{self.path}, row {row.number}", cause)

    def number(self, row: Row, column: str, parse: Callable[[str], float] | None = None) -> float | None:
        """The cell as a number; None if it is empty. `parse` reads a text, or raises ValueError with what is wrong."""
        cell = row.cells.get(column, "")
        if not isinstance(cell, str):
            return cell
        try:
            return (parse or parse_number)(cell) if cell else None
        except ValueError as error:
            raise self.error(row, f'{column} is "{cell}", which {error}') from None


def column_key(heading: str) -> str:
    """A heading without its case, spaces and punctuation.

    >>> column_key(" Length (mm) ")
    'length_mm'
    """
    return "_".join(re.findall(r"[^\W_]+", heading.casefold()))


def decimal_mark(cells: Iterable[Cell]) -> str:
    """The decimal mark that a table's numbers show. It is empty if they show none, or both.

    >>> decimal_mark(["606.425", "4.5", "n.a."]), decimal_mark(["1.200", "7"]), decimal_mark(["4.5", "4,5"])
    ('.', '', '')
    """
    clear = (cell for cell in cells if isinstance(cell, str) and not MAY_BE_GROUPED.fullmatch(cell))
    marks = {each[1] for each in map(_WITH_DECIMALS.fullmatch, clear) if each and each[0].count(each[1]) == 1}
    return marks.pop() if len(marks) == 1 else ""


def parse_number(text: str, mark: str = "") -> float:
    """Read a number in any usual spelling. Without the decimal `mark`, refuse one that can be read two ways.

    >>> [parse_number(text) for text in ("1,5", "1.200,5", "1 200", "0.125")]
    [1.5, 1200.5, 1200.0, 0.125]
    >>> parse_number("1.200", "."), parse_number("1.200", ",")
    (1.2, 1200.0)
    """
    if _PLAIN.fullmatch(text):
        return float(text)
    compact = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}(\D|$))", "", text.strip())
    doubtful = MAY_BE_GROUPED.fullmatch(compact)
    if doubtful and not mark:
        whole, fraction = compact.split(doubtful[1])
        raise ValueError(f"could mean {whole}{fraction} or {whole}.{fraction}0: write it one of those ways")
    if (grouped := _GROUPED.fullmatch(compact)) and not (doubtful and doubtful[1] == mark):
        compact = compact.replace(grouped[1], "")
    if not re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?", compact):
        raise ValueError("is not a number")
    return float(compact.replace(",", "."))


def read_table(path: PathLike, *, needs: Sequence[Collection[str]]) -> Table:
    """Read the table whose header has, for each entry of `needs`, one of that entry's column names.

    Rows above the header and empty rows are passed over.
    """
    path = Path(path)
    fewest_missing = list(needs)
    for grid in read_grids(path):
        for index, cells in enumerate(grid[:MOST_TITLE_ROWS]):
            columns = [column_key(cell_text(cell)) for cell in cells]
            missing = [names for names in needs if not set(names) & set(columns)]
            if not missing:
                return _table(path, columns, grid, index)
            fewest_missing = min(fewest_missing, missing, key=len)
    wanted = " and ".join(f"a column named {' or '.join(names)}" for names in fewest_missing)
    error = MissingColumnsError(path, f"the table needs a header row with {wanted}")
    error.missing = fewest_missing
    raise error


def read_grids(path: Path) -> Iterator[list[list[Cell]]]:
    """Each way to read the file as rows of cells: a spreadsheet's sheets, or the text split by each separator."""
    if path.suffix.lower() in SPREADSHEET_SUFFIXES:
        yield from read_sheets(path)
        return
    text = read_text(path)
    for separator in sorted(_SEPARATORS, key=text.count, reverse=True):
        try:
            rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
            yield [[cell.replace("\0", "").strip() for cell in row] for row in rows]
        except csv.Error as error:
            raise InputError(path, f"not a CSV table ({error})") from error


def spreadsheet_safe(value: object) -> object:
    """Keep text from being run as a formula when a spreadsheet opens the CSV.

    >>> spreadsheet_safe("=cmd()"), spreadsheet_safe(-1.5)
    ("'=cmd()", -1.5)
    """
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r")) else value


@contextmanager
def csv_writer(path: PathLike, header: Sequence[str]) -> Iterator[Callable[[Iterable[object]], None]]:
    """Yield a function that writes one row. The byte-order mark tells Excel that the file is UTF-8."""
    with replacing(path) as partial, partial.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file)

        def write_row(cells: Iterable[object]) -> None:
            writer.writerow(map(spreadsheet_safe, cells))

        write_row(header)
        yield write_row


def _table(path: Path, columns: list[str], grid: list[list[Cell]], header_index: int) -> Table:
    named = [column for column in columns if column]
    if repeated := sorted({column for column in named if named.count(column) > 1}):
        raise InputError(f"{path}, row {header_index + 1}", f"two columns are named {repeated[0]}")
    rows = []
    for number, cells in enumerate(grid[header_index + 1 :], header_index + 2):
        if any(cell != "" for cell in cells[len(columns) :]):
            cause = "it has more cells than the header: put quotes round a value that holds the separator"
            raise InputError(f"{path}, row {number}", cause)
        if any(cell != "" for cell in cells) and cells != grid[header_index]:
            rows.append(Row(number, {column: cell for column, cell in zip(columns, cells, strict=False) if column}))
    return Table(path, tuple(named), tuple(rows))


def cell_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.15g}"
