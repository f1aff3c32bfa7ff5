"""Spectra in text files and spreadsheets, in two layouts.

Two-column files, and the text exports of instruments, have one spectrum in each column. A wide table has one spectrum
in each row, and wavelengths as headings. woodlens writes wide tables too.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from woodlens.core import Array, InputError, Spectrum
from woodlens.io.files import PathLike, read_text
from woodlens.io.spectra.cells import (
    AXIS_HEADING,
    VOTING_CELLS,
    is_number,
    known_or,
    to_axis,
    to_numbers,
    x_unit_in,
    x_unit_in_title,
    y_unit_in,
)
from woodlens.io.spectra.columns import names_samples, read_columns
from woodlens.io.tables import (
    MOST_TITLE_ROWS,
    SPREADSHEET_SUFFIXES,
    TABLE_SUFFIXES,
    Cell,
    Row,
    csv_writer,
    decimal_mark,
    read_grids,
)

_LEAST_BANDS = 5
# This matches headings such as 350, 350.5, X350, nm_350, "1,350 nm", "4 000 (cm-1)".
_BAND = re.compile(
    r"([^\W\d]{1,12}[ ._]?)?((?:\d\d?[.,\s'\u2019](?=\d{3}(?!\d)))?\d+(?:[.,]\d+)?(?:e[+-]?\d+)?)"
    r"[\s_]?[(\[]?(nm|[uµμ]m|cm-1|cm⁻¹|1/cm)?[)\]]?",
    re.I,
)
_SIGNED = re.compile(r"-?\d+([.,]\d+)?(e[+-]?\d+)?", re.I)
_X_UNIT, _Y_UNIT = "x_unit", "y_unit"


class NoSpectrumError(InputError):
    """The file can be read, but holds something other than spectra."""

    @property
    def may_be_other_file(self) -> bool:
        """Whether it may be a licence or a sample table, which folders of spectra also hold."""
        return Path(self.source).suffix.lower() in TABLE_SUFFIXES


def read(path: Path) -> list[Spectrum]:
    readings = filter(None, (read_wide(path, grid) or read_columns(path, grid) for grid in _grids(path)))
    # A text file's grids are different ways to split one table, so only one counts. A workbook's are its sheets.
    sheets = list(readings if path.suffix.lower() in SPREADSHEET_SUFFIXES else islice(readings, 1))
    if len(sheets) == 1:
        return sheets[0]
    if sheets:
        return [
            replace(spectrum, source=spectrum.source.replace(str(path), f"{path}, sheet {number}", 1))
            for number, spectra in enumerate(sheets, 1)
            for spectrum in spectra
        ]
    raise NoSpectrumError(
        path,
        "no spectrum found: it needs a column of wavelengths beside the values, or wavelengths as headings, "
        "or to be JCAMP-DX, SPC, OPUS or ASD",
    )


def read_wide(path: Path, grid: list[list[Cell]]) -> list[Spectrum]:
    """The grid's spectra, or none if no row of it is such a header."""
    for index, header in enumerate(grid[:MOST_TITLE_ROWS]):
        if names_samples(grid, index):
            break
        if bands := _bands(path, grid, index):
            return _read_rows(path, grid, index, bands)
        if len(header) > 1 and all(map(is_number, header)):
            break
    return []


def write_wide(path: PathLike, spectra: Sequence[Spectrum]) -> None:
    """Write a CSV table that `read_spectra` reads back. Spectra on other axes leave each other's cells empty."""
    # The table has no way to mark dark and white readings, which would come back as a specimen's.
    spectra = [spectrum for spectrum in spectra if not spectrum.is_reference] or spectra
    axis = np.unique(np.concatenate([spectrum.x for spectrum in spectra]))
    own = ("source", _X_UNIT, _Y_UNIT)
    details = list(dict.fromkeys(heading for spectrum in spectra for heading in spectrum.details if heading not in own))
    with csv_writer(path, [*own, *details, *axis.tolist()]) as write_row:
        for spectrum in spectra:
            values = np.full(len(axis), "", object)
            values[np.searchsorted(axis, spectrum.x)] = spectrum.y / 100 if spectrum.is_faint_percent else spectrum.y
            cells = [spectrum.details.get(heading, "") for heading in details]
            write_row(
                [spectrum.details.get("source", spectrum.source), spectrum.x_unit, spectrum.y_unit, *cells, *values]
            )


def _grids(path: Path) -> Iterator[list[list[Cell]]]:
    yield from read_grids(path)
    if path.suffix.lower() not in SPREADSHEET_SUFFIXES:
        yield [list(line.split()) for line in read_text(path).splitlines()]


def _bands(path: Path, grid: list[list[Cell]], header_index: int) -> dict[int, float]:
    """The wavelength of each column that has one, if together they make an axis."""
    header = grid[header_index]
    if _X_UNIT in header[:3]:
        return {
            at: float(str(cell).replace(",", ".")) for at, cell in enumerate(header) if _SIGNED.fullmatch(str(cell))
        }
    kinds: dict[str, dict[int, Cell]] = {}
    for column, cell in enumerate(header):
        if match := _BAND.fullmatch(str(cell)):
            kinds.setdefault(match[1] or "", {})[column] = match[2] if isinstance(cell, str) else cell
    headings = max(kinds.values(), key=len, default={})
    if len(headings) < _LEAST_BANDS:
        return {}
    cells, first = list(headings.values()), min(headings)
    title = " ".join(str(cell) for row in grid[:header_index] for cell in row)
    unit = known_or(x_unit_in(str(header[first])), x_unit_in_title(title, np.ones(1)))
    below = grid[header_index + 1 : header_index + 6]
    mark = decimal_mark(cell for row in below for cell in row[first : first + VOTING_CELLS])

    def refusal(at: int, cause: str) -> InputError:
        return InputError(f"{path}, row {header_index + 1}", f'the heading "{cells[at]}" {cause}')

    x = to_axis(cells, unit, mark, refusal)
    # Headings that count up from 1 are not wavelengths. They number the specimens, one in each column.
    if x.min() < x.max() / 100 or (x[0] <= 1 and (np.diff(x) == 1).all()):
        return {}
    steps = np.diff(x)
    is_axis = abs(steps).sum() <= 1.1 * np.ptp(x) and abs(steps).max() < 0.8 * np.ptp(x)
    return dict(zip(headings, x.tolist(), strict=True)) if is_axis else {}


def _runs_down(header: list[Cell], first_column: list[Cell], bands: dict[int, float]) -> bool:
    """Whether the wavelengths are in the first column, so that headings like "S101" name specimens."""
    if not first_column or not all(map(is_number, first_column[:3])) or 0 in bands:
        return False
    are_names = not re.match(r"x|nm|wl|wave|\d", str(header[min(bands)]), re.IGNORECASE)
    if AXIS_HEADING.search(str(header[0])):
        return are_names or len(first_column) >= len(bands)
    return header[0] == "" and are_names and str(first_column[0]) not in ("0", "1", "0.0", "1.0")


def _read_rows(path: Path, grid: list[list[Cell]], header_index: int, bands: dict[int, float]) -> list[Spectrum]:
    header = grid[header_index]
    rows = [(number, row) for number, row in enumerate(grid[header_index + 1 :], header_index + 2) if row != header]
    measured = slice(min(bands), max(bands) + 1)
    rows = [(number, row) for number, row in rows if any(cell != "" for cell in row[measured])]
    rows = [(number, row) for number, row in rows if str(row[0]).casefold() not in ("total", "sum")]
    if _runs_down(header, [row[0] for _, row in rows], bands):
        return []
    mark = decimal_mark(cell for _, row in rows[:5] for cell in row[measured][:: len(bands) // VOTING_CELLS + 1])
    # R leaves the heading of its row names out.
    if rows and all(len(row) == len(header) + 1 and row[-1] != "" for _, row in rows):
        header, bands = ["", *header], {column + 1: x for column, x in bands.items()}
    stated = " ".join([*(str(cell) for row in grid[:header_index] for cell in row), str(header[min(bands)])])
    x = np.array(list(bands.values()))
    stated_x = known_or(x_unit_in(str(header[min(bands)])), x_unit_in_title(stated, x))
    described = [column for column, heading in enumerate(header) if column not in bands and heading != ""]
    y_stated, last_band, spectra = y_unit_in(stated), max(bands), []
    for number, row in rows:
        source = f"{path}, row {number}"
        if len(row) <= last_band or any(cell != "" for cell in row[len(header) :]):
            raise InputError(source, f"it has {len(row)} cells and the header {len(header)}: check its separators")
        others = Row(number, {str(header[column]): row[column] for column in described if column < len(row)})
        details = {heading: others.text(heading) for heading in others.cells}
        x_unit, y_unit = details.pop(_X_UNIT, ""), details.pop(_Y_UNIT, "")
        x_unit = known_or(x_unit_in(x_unit), x_unit or stated_x)
        y_unit = known_or(y_unit_in(y_unit), y_unit or y_stated)
        y = _row_values(source, [row[column] for column in bands], x, mark)
        spectra.append(Spectrum(source, x, y, x_unit, y_unit, details=details, row=number))
    return spectra


def _row_values(source: str, cells: Sequence[Cell], x: Array, mark: str) -> Array:
    return to_numbers(
        cells, mark, lambda at, cause: InputError(source, f'the value at {x[at]:g} is "{cells[at]}", which {cause}')
    )
