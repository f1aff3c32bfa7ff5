"""Spectra in text files and spreadsheets, in two layouts.

Two-column files, and the text exports of Ocean Optics and Avantes, have one spectrum in each column. A wide table has
one spectrum in each row, and wavelengths as headings. woodlens writes wide tables too.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, islice, zip_longest
from pathlib import Path

import numpy as np

from woodlens.core import NM, Array, InputError, Spectrum
from woodlens.io.files import PathLike, read_text
from woodlens.io.spectra.cells import (
    AXIS_HEADING,
    decimal_mark,
    is_number,
    known_or,
    to_numbers,
    x_unit_in,
    x_unit_in_title,
    y_unit_in,
)
from woodlens.io.tables import MOST_TITLE_ROWS, SPREADSHEET_SUFFIXES, TABLE_SUFFIXES, Cell, Row, csv_writer, read_grids

_LEAST_ROWS, _MOST_HEADER_ROWS, _VOTING_ROWS = 3, 50, 50
# Beside a result, instruments save the readings that it was worked out from. Labs add its standard deviation.
_REFERENCE = re.compile(r"(dark|white|ref|reference)\b", re.IGNORECASE)
_RAW_SAMPLE = re.compile(r"(sample|scope)\b(?![ _-]*\d)", re.IGNORECASE)
_SPREAD = re.compile(r"(sd|std|stdev|sem?|error|variance)\b", re.IGNORECASE)
_JAZ_HEADINGS = ["d", "r", "s", "p"]
_OCEAN_OPTICS_MARK = ">>>>>"

_LEAST_BANDS = 5
# This matches headings such as 350, 350.5, X350, nm_350, "350 nm", "4000 (cm-1)".
_BAND = re.compile(
    r"([^\W\d]{1,12}[ ._]?)?(\d+(?:[.,]\d+)?(?:e[+-]?\d+)?)[ _]?[(\[]?(nm|[uµμ]m|cm-1|1/cm)?[)\]]?", re.I
)
_SIGNED = re.compile(r"-?\d+([.,]\d+)?(e[+-]?\d+)?", re.I)
_GROUPING = re.compile(r"(?<=^\d)[.,\s'](?=\d{3}(\D|$))")
_X_UNIT, _Y_UNIT = "x_unit", "y_unit"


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


def read_wide(path: Path, grid: list[list[Cell]]) -> list[Spectrum]:
    """The grid's spectra, or none if no row of it is such a header."""
    for index, header in enumerate(grid[:MOST_TITLE_ROWS]):
        # "1,000" is a thousand only where the headings make no axis otherwise.
        if bands := _bands(header) or _bands([_GROUPING.sub("", str(cell)) for cell in header]):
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


def _bands(header: list[Cell]) -> dict[int, float]:
    """The wavelength of each column that has one, if together they make an axis."""
    kinds: dict[str, dict[int, float]] = {}
    for column, cell in enumerate(header):
        if _X_UNIT in header[:3] and _SIGNED.fullmatch(str(cell)):
            kinds.setdefault("", {})[column] = float(str(cell).replace(",", "."))
        elif match := _BAND.fullmatch(str(cell)):
            kinds.setdefault(match[1] or "", {})[column] = float(match[2].replace(",", "."))
    bands = max(kinds.values(), key=len, default={})
    if _X_UNIT in header[:3]:
        return bands
    x = np.array(list(bands.values()))
    # Headings that count up from 1 are not wavelengths. They number the specimens, one in each column.
    if len(x) < _LEAST_BANDS or x.min() < x.max() / 100 or (x[0] <= 1 and (np.diff(x) == 1).all()):
        return {}
    steps = np.diff(x)
    return bands if abs(steps).sum() <= 1.1 * np.ptp(x) and abs(steps).max() < 0.8 * np.ptp(x) else {}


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
    mark = decimal_mark(cell for _, row in rows[:5] for cell in row[measured])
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
