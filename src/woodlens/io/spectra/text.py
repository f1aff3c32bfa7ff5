"""Spectra in text files and spreadsheets.

This module reads the layout with one spectrum in each column: two-column files, and the text exports of Ocean Optics
and Avantes. `wide` reads the layout with one spectrum in each row.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, islice, zip_longest
from pathlib import Path

import numpy as np

from woodlens.core import NM, Array, InputError, Spectrum
from woodlens.io.files import read_text
from woodlens.io.spectra.numbers import decimal_mark, is_number, to_numbers
from woodlens.io.spectra.units import AXIS_HEADING, known_or, x_unit_in, x_unit_in_title, y_unit_in
from woodlens.io.spectra.wide import read_wide
from woodlens.io.tables import SPREADSHEET_SUFFIXES, TABLE_SUFFIXES, Cell, read_grids

_LEAST_ROWS, _MOST_HEADER_ROWS, _VOTING_ROWS = 3, 50, 50
# Beside a result, instruments save the readings that it was worked out from. Labs add its standard deviation.
_REFERENCE = re.compile(r"(dark|white|ref|reference)\b", re.IGNORECASE)
_RAW_SAMPLE = re.compile(r"(sample|scope)\b(?![ _-]*\d)", re.IGNORECASE)
_SPREAD = re.compile(r"(sd|std|stdev|sem?|error|variance)\b", re.IGNORECASE)
_JAZ_HEADINGS = ["d", "r", "s", "p"]
_OCEAN_OPTICS_MARK = ">>>>>"


class NoSpectrumError(InputError):
    """The file can be read, but holds something other than spectra."""

    @property
    def may_be_other_file(self) -> bool:
        """Whether it may be a licence or a sample table, which folders of spectra also hold."""
        return Path(self.source).suffix.lower() in TABLE_SUFFIXES


def read(path: Path) -> list[Spectrum]:
    readings = filter(None, (read_wide(path, grid) or _read_columns(path, grid) for grid in _grids(path)))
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


def _grids(path: Path) -> Iterator[list[list[Cell]]]:
    yield from read_grids(path)
    if path.suffix.lower() not in SPREADSHEET_SUFFIXES:
        yield [list(line.split()) for line in read_text(path).splitlines()]


def _read_columns(path: Path, grid: list[list[Cell]]) -> list[Spectrum]:
    """The grid's spectra, or none if it has no block of numbers."""
    rows = _data_rows(grid)
    if not rows:
        return []
    first, usual = rows.start, next(filter(_is_data, grid[(rows.start + rows.stop) // 2 - 1 :]))
    used = [column for column, cell in enumerate(usual) if cell != ""]
    used = [column for column in used if any(is_number(_cell(grid[index], column)) for index in rows[:20])]
    values = _values(path, grid, rows, used)
    above = [row for row in grid[:first] if any(cell != "" for cell in row)]
    header = [row for row in above[-2:] if all(column < len(row) for column in used) and row[used[-1]] != ""]
    headings = [" ".join(str(row[column]) for row in header).strip() for column in used]

    named = [index for index, heading in enumerate(headings) if AXIS_HEADING.search(heading)]
    counts_rows = len(used) > 2 and values[0, 0] in (0, 1) and (np.diff(values[:, 0]) == 1).all()
    axis = named[0] if named else int(counts_rows)
    x = values[:, axis]
    _check_order(path, x)
    wanted = [index for index in range(int(counts_rows), len(used)) if index != axis and index not in named[1:]]
    if any((values[:, index] != x)[np.isfinite(x)].any() for index in named[1:]):
        raise InputError(path, "it has several columns of wavelengths that differ: save each spectrum in its own file")
    wanted = _results(wanted, headings)

    preamble = [" ".join(map(str, row)) for row in above]
    x_unit, y_unit = _units_in_preamble(path, preamble, x)
    x_unit = known_or(x_unit_in(headings[axis]), x_unit)
    return [
        Spectrum(
            f"{path}, column {headings[index] or used[index] + 1}" if len(wanted) > 1 else str(path),
            x,
            values[:, index],
            x_unit,
            known_or(y_unit_in(headings[index]), y_unit),
            y_in_percent="%" in headings[index],
        )
        for index in wanted
    ]


def _results(columns: list[int], headings: list[str]) -> list[int]:
    """The columns that are spectra of a specimen."""
    if [headings[index].casefold().rpartition(" ")[2] for index in columns] == _JAZ_HEADINGS:
        return columns[-1:]
    kept = [index for index in columns if not (_REFERENCE.match(headings[index]) or _SPREAD.match(headings[index]))]
    if any(_REFERENCE.match(headings[index]) for index in columns):
        kept = [index for index in kept if not _RAW_SAMPLE.match(headings[index])] or kept
    return kept or columns


def _is_data(row: list[Cell]) -> bool:
    cells = [cell for cell in row if cell != ""]
    return len(cells) >= 2 and all(map(is_number, cells[:2]))


def _data_rows(grid: list[list[Cell]]) -> range:
    """From the first row of numbers to the last. A damaged row at either end is kept, so that it gets reported."""
    numeric = (index for index, row in enumerate(grid) if _is_data(row))
    start = list(islice(numeric, _MOST_HEADER_ROWS))
    if len(start) < _LEAST_ROWS:
        return range(0)
    # A header may have a line of numbers too, but not three together.
    first = next((a for a, b in zip(start, start[2:], strict=False) if b - a <= 4), start[0])
    last = next(index for index in reversed(range(len(grid))) if _is_data(grid[index]))
    if first and _is_damaged(grid[first - 1], grid[first]):
        first -= 1
    if last + 1 < len(grid) and _is_damaged(grid[last + 1], grid[last]):
        last += 1
    return range(first, last + 1)


def _is_damaged(row: list[Cell], sound: list[Cell]) -> bool:
    used = [column for column, cell in enumerate(sound) if cell != ""]
    if len(row) != len(sound):
        return False
    x, y = row[used[0]], row[used[-1]]
    return bool((is_number(y) and re.search(r"\d\d", str(x))) or (is_number(x) and re.match(r"-?\d|#", str(y))))


def _values(path: Path, grid: list[list[Cell]], rows: range, used: list[int]) -> Array:
    header = [row for row in grid[: rows.start] if row]
    kept = [index for index in rows if (row := grid[index]) and row not in header and str(row[0])[:1] != "#"]
    columns = list(zip_longest(*(grid[index] for index in kept), fillvalue=""))
    for column in columns[used[-1] + 1 :]:
        for index in compress(kept, map(is_number, column)):
            cause = "it has more numbers than the other rows: check its separators"
            raise InputError(f"{path}, row {index + 1}", cause)
    mark = decimal_mark(cell for index in kept[:: len(kept) // _VOTING_ROWS + 1] for cell in grid[index])

    def refusal(cells: Sequence[Cell], at: int, cause: str) -> InputError:
        return InputError(f"{path}, row {kept[at] + 1}", f'"{cells[at]}" {cause}')

    values = np.column_stack([to_numbers(columns[at], mark, partial(refusal, columns[at])) for at in used])
    return values[~np.isnan(values).all(axis=1)]


def _cell(row: list[Cell], column: int) -> Cell:
    return row[column] if column < len(row) else ""


def _check_order(path: Path, x: Array) -> None:
    """Refuse an x that keeps turning back. A little is allowed, as an instrument's detectors overlap."""
    x = x[np.isfinite(x)]
    steps = np.diff(x)
    if len(x) > 1 and (abs(steps).sum() > 1.5 * np.ptp(x) or (steps == 0).mean() > 0.5):
        cause = "its first column does not run one way, as wavelengths do: give each spectrum its own column or file"
        raise InputError(path, cause)


def _units_in_preamble(path: Path, lines: list[str], x: Array) -> tuple[str, str]:
    x_lines = [line for line in lines if re.search(r"x[ _-]?(axis|unit)", line, re.IGNORECASE)]
    y_lines = [line for line in lines if re.search(r"y[ _-]?(axis|unit)", line, re.IGNORECASE)]
    # The last line may be a header whose words were split at spaces, or that has other separators than the data.
    x_unit = x_unit_in(" ".join(x_lines)) if x_lines else x_unit_in_title(" ".join(lines[-1:]), x)
    y_unit = y_unit_in(" ".join(y_lines or lines[-1:]))
    if any(line.startswith(_OCEAN_OPTICS_MARK) for line in lines):
        # OOIBase32 names the quantity only in the file's suffix.
        return known_or(x_unit, NM), known_or(y_unit, y_unit_in(path.suffix))
    return x_unit, y_unit
