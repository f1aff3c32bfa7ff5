"""Tables as people save them (CSV with any usual separator, or a spreadsheet), and CSV that is safe to open."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from woodlens.core import InputError
from woodlens.io.files import PathLike, describe_os_error, read_text, replacing

SPREADSHEET_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
TABLE_SUFFIXES = SPREADSHEET_SUFFIXES | {".csv", ".tsv", ".txt"}
_SEPARATORS = ",;\t|"
MOST_TITLE_ROWS = 30

# A spreadsheet's numbers stay numbers, so that their decimal mark is never in doubt.
Cell = str | float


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
        return _cell_text(self.cells.get(column, ""))


@dataclass(frozen=True)
class Table:
    path: Path
    # The headings, as `column_key` spells them.
    columns: tuple[str, ...]
    rows: tuple[Row, ...]

    def error(self, row: Row, cause: str) -> InputError:
        return InputError(f"{self.path}, row {row.number}", cause)

    def number(self, row: Row, column: str) -> float | None:
        """The cell as a number, with a decimal point or comma; None if it is empty."""
        cell = row.cells.get(column, "")
        if not isinstance(cell, str):
            return cell
        try:
            return parse_number(_without_unit(cell, column)) if cell else None
        except ValueError as error:
            raise self.error(row, f'{column} is "{cell}", which {error}') from None


def column_key(heading: str) -> str:
    """A heading without its case, spaces and punctuation.

    >>> column_key(" Length (mm) ")
    'length_mm'
    """
    return "_".join(re.findall(r"[^\W_]+", heading.casefold()))


def parse_number(text: str) -> float:
    """Read a number in any usual spelling, and refuse one that can be read two ways.

    >>> [parse_number(text) for text in ("1,5", "1.200,5", "1 200", "0.125")]
    [1.5, 1200.5, 1200.0, 0.125]
    """
    compact = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}(\D|$))", "", text.strip())
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", compact):
        whole, fraction = re.split("[.,]", compact)
        raise ValueError(f"could mean {whole}{fraction} or {whole}.{fraction}0: write it one of those ways")
    if grouped := re.fullmatch(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?", compact):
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
            columns = [column_key(_cell_text(cell)) for cell in cells]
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
        yield from _sheets(path)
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


def _sheets(path: Path) -> list[list[list[Cell]]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        named = (book.get_sheet_by_name(name, load_merged_cells=False) for name in shown)
        sheets = [sheet.to_python(skip_empty_area=False) for sheet in named]
    except OSError as error:
        raise InputError(path, describe_os_error(error)) from error
    except CalamineError as error:
        raise InputError(path, "not a spreadsheet, or a damaged one") from error
    return [
        [[float(cell) if type(cell) in (int, float) else str(cell).strip() for cell in row] for row in sheet]  # type: ignore[arg-type]
        for sheet in sheets
    ]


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


def _cell_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.15g}"


def _without_unit(cell: str, column: str) -> str:
    """A number without its currency sign, or without the unit that its column is named for."""
    plain = unicodedata.normalize("NFKC", cell).removesuffix("mm" if column.endswith("_mm") else "")
    return "".join(character for character in plain if unicodedata.category(character) != "Sc")
