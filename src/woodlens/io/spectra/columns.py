"""A spectrum a column: two-column files, and the text exports of Ocean Optics and Avantes."""

import re
from pathlib import Path

import numpy as np

from woodlens.core.arrays import Array
from woodlens.core.errors import InputError
from woodlens.core.spectrum import NM, Spectrum
from woodlens.io.spectra.numbers import decimal_mark, is_number, to_number
from woodlens.io.spectra.units import AXIS_HEADING, known_or, x_unit_in, x_unit_in_title, y_unit_in
from woodlens.io.tables import Cell

_LEAST_ROWS = 3
# Beside a result, instruments save the readings that it was worked out from, and labs its spread.
_REFERENCE = re.compile(r"(dark|white|ref|reference)\b", re.IGNORECASE)
_RAW_SAMPLE = re.compile(r"(sample|scope)\b(?![ _-]*\d)", re.IGNORECASE)
_SPREAD = re.compile(r"(sd|std|stdev|sem?|error|variance)\b", re.IGNORECASE)
_JAZ_HEADINGS = ["d", "r", "s", "p"]
_OCEAN_OPTICS_MARK = ">>>>>"


def read_columns(path: Path, grid: list[list[Cell]]) -> list[Spectrum]:
    """The grid's spectra, or none if it has no block of numbers."""
    numeric = [index for index, row in enumerate(grid) if _is_data(row)]
    if len(numeric) < _LEAST_ROWS:
        return []
    used = [column for column, cell in enumerate(grid[numeric[len(numeric) // 2]]) if cell != ""]
    # A header may have a line of numbers too, but not three together.
    first = next((a for a, b in zip(numeric, numeric[2:], strict=False) if b - a <= 4), numeric[0])
    # A damaged first row is reported, not taken for the header.
    before = grid[first - 1] if first else []
    if len(before) == len(grid[first]) and is_number(before[used[-1]]) and re.search(r"\d\d", str(before[used[0]])):
        first -= 1
    rows = range(first, numeric[-1] + 1)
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


def _values(path: Path, grid: list[list[Cell]], rows: range, used: list[int]) -> Array:
    mark = decimal_mark(cell for index in rows[:: len(rows) // 200 + 1] for cell in grid[index])
    values = []
    for index in rows:
        row = grid[index]
        if all(cell == "" for cell in row) or str(row[0]).startswith("#") or row in grid[: rows.start]:
            continue
        if any(map(is_number, row[used[-1] + 1 :])):
            raise InputError(
                f"{path}, row {index + 1}", "it has more numbers than the other rows: check its separators"
            )
        numbers = []
        for column in used:
            try:
                numbers.append(to_number(_cell(row, column), mark))
            except ValueError as error:
                raise InputError(f"{path}, row {index + 1}", f'"{row[column]}" {error}') from None
        values.append(numbers)
    return np.array(values)


def _cell(row: list[Cell], column: int) -> Cell:
    return row[column] if column < len(row) else ""


def _check_order(path: Path, x: Array) -> None:
    """Detectors overlap a little where they meet, but x that keeps turning back is not an axis."""
    x = x[np.isfinite(x)]
    steps = np.diff(x)
    if abs(steps).sum() > 1.5 * np.ptp(x) or (steps == 0).mean() > 0.5:
        cause = "its first column does not run one way, as wavelengths do: give each spectrum its own column or file"
        raise InputError(path, cause)


def _units_in_preamble(path: Path, lines: list[str], x: Array) -> tuple[str, str]:
    x_lines = [line for line in lines if re.search(r"x[ _-]?(axis|unit)", line, re.IGNORECASE)]
    y_lines = [line for line in lines if re.search(r"y[ _-]?(axis|unit)", line, re.IGNORECASE)]
    # A header whose words were split at spaces, or that has other separators than the data.
    x_unit = x_unit_in(" ".join(x_lines)) if x_lines else x_unit_in_title(" ".join(lines[-1:]), x)
    y_unit = y_unit_in(" ".join(y_lines or lines[-1:]))
    if any(line.startswith(_OCEAN_OPTICS_MARK) for line in lines):
        # OOIBase32 names the quantity only in the file's suffix.
        return known_or(x_unit, NM), known_or(y_unit, y_unit_in(path.suffix))
    return x_unit, y_unit
