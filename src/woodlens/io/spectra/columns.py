"""Tables with one spectrum in each column, beside one axis or each beside its own. Most instruments export these."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import compress, islice, zip_longest
from pathlib import Path

import numpy as np

from woodlens.core import ABSORBANCE, NM, REFLECTANCE, TRANSMITTANCE, UNKNOWN_UNIT, Array, InputError, Spectrum
from woodlens.io.files import read_text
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
from woodlens.io.spectra.headings import is_reference, specimen_columns
from woodlens.io.tables import Cell, cell_text, decimal_mark

_LEAST_ROWS, _MOST_HEADER_ROWS = 3, 50
SIG_MARKS = (b"/*** Spectra Vista", b"///GER ")
_SIG_HEADINGS: list[Cell] = ["Wavelength (nm)", "Reference", "Target", "Reflectance (%)"]
_Y_LINE = re.compile(r"y[ _-]?(axis|unit)", re.IGNORECASE)
_QUANTITY_LETTERS = {"R": REFLECTANCE, "T": TRANSMITTANCE, "A": ABSORBANCE}
_OCEAN_OPTICS_MARK = ">>>>>"


def read_sig(path: Path) -> list[Spectrum]:
    """Spectra Vista's format has no headings. Its four columns follow the line "data="."""
    grid: list[list[Cell]] = [list(line.split()) for line in read_text(path).splitlines()]
    start = next((index for index, row in enumerate(grid) if str(_cell(row, 0)).lower().startswith("data=")), len(grid))
    rows = grid[start + 1 :]
    if max(map(len, rows), default=0) != len(_SIG_HEADINGS):
        raise InputError(path, "the SIG file has no column of reflectance: export it again, with its four columns")
    return read_columns(path, [*([] for _ in range(start)), _SIG_HEADINGS, *rows])


def read_columns(path: Path, grid: list[list[Cell]]) -> list[Spectrum]:
    """The grid's spectra, or none if it has no block of numbers."""
    rows = _data_rows(grid)
    if not rows:
        return []
    above = [row for row in grid[: rows.start] if any(cell != "" for cell in row)]
    used = _used_columns(grid, rows, above[-1] if above else [])
    header = [row for row in above[-2:] if all(column < len(row) for column in used) and row[used[-1]] != ""]
    headings = {column: " ".join(str(row[column]) for row in header).strip() for column in used}
    axes = [column for column in used if any(AXIS_HEADING.search(str(row[column])) for row in header)]
    values = _values(path, grid, rows, headings, axes or used[:1])

    numbers = values[used[0]]
    counts_rows = len(used) > 2 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())
    axes = axes or [used[counts_rows]]
    names = _sample_names(above, axes)
    # A copy of the axis is no spectrum, whatever its heading.
    others = [column for column in used[counts_rows:] if column not in axes]
    wanted = [column for column in others if not np.array_equal(values[column], values[axes[0]])] or others
    # Of several axes, a column's is the nearest on the side that the table has them on.
    side = 1 if wanted and wanted[0] < axes[0] else -1
    axis_of = {
        column: min(axes, key=lambda axis: ((axis - column) * side < 0, abs(axis - column))) for column in wanted
    }
    wanted = specimen_columns({column: headings[column] for column in wanted})
    wanted = [column for column in wanted if not is_reference(names.get(axis_of[column], ""))] or wanted
    for axis in axes:
        _check_order(path, values[axis])

    preamble = [" ".join(map(str, row)) for row in above]
    x_unit, y_unit = _units_in_preamble(path, preamble, values[axes[0]])
    y_units = {column: y_unit_in(headings[column]) for column in used}
    # Two or three of these letters, and no other, are quantities. Specimens would be lettered A, B, C.
    if len(letters := {headings[column] for column in wanted}) > 1 and letters <= _QUANTITY_LETTERS.keys():
        y_units |= {column: _QUANTITY_LETTERS[headings[column]] for column in wanted}
    # The preamble ends with the headings, and one column's quantity is not that of the others.
    if set(y_units.values()) - {UNKNOWN_UNIT} and not any(map(_Y_LINE.search, preamble)):
        y_unit = UNKNOWN_UNIT
    spectra = []
    for column in wanted:
        axis = axis_of[column]
        place = f"sample {names[axis]}" if names else f"column {headings[column] or column + 1}"
        spectra.append(
            Spectrum(
                f"{path}, {place}" if len(wanted) > 1 else str(path),
                values[axis],
                values[column],
                known_or(x_unit_in(headings[axis]), x_unit),
                known_or(y_units[column], y_unit),
                y_in_percent="%" in headings[column],
                details={"sample": names[axis]} if names else {},
            )
        )
    return spectra


def _used_columns(grid: list[list[Cell]], rows: range, header: list[Cell]) -> list[int]:
    """The columns of numbers. One that ends early counts if it has a heading, since scans differ in length."""
    usual = next(filter(_is_data, grid[(rows.start + rows.stop) // 2 - 1 :]))
    headed = range(len(header)) if sum(cell != "" for cell in header) >= sum(cell != "" for cell in usual) else ()
    return [
        column
        for column in range(max(len(usual), len(headed)))
        if (_cell(usual, column) != "" or (column in headed and header[column] != ""))
        and any(is_number(_cell(row, column)) for row in (usual, *grid[rows.start : rows.start + 20]))
    ]


def names_samples(grid: list[list[Cell]], index: int) -> bool:
    """Whether this row stands over pairs of columns, each with an axis. Its names may look like numbers."""
    below = grid[index + 1] if index + 1 < len(grid) else []
    return len(below) > 3 and all(AXIS_HEADING.search(str(cell)) for cell in below[:3:2]) and grid[index][1:2] == [""]


def _sample_names(above: list[list[Cell]], axes: list[int]) -> dict[int, str]:
    """The name over each axis, as a Cary writes it. Its rows end in a separator, which tells a name from a title."""
    if len(above) < 2 or (len(axes) == 1 and above[-1][2:] != [""]):
        return {}
    names = {axis: cell_text(_cell(above[-2], axis)) for axis in axes}
    return names if all(name and not AXIS_HEADING.search(name) for name in names.values()) else {}


def _is_data(row: list[Cell]) -> bool:
    cells = [cell for cell in row if cell != ""]
    return len(cells) >= 2 and all(map(is_number, cells[:2]))


def _data_rows(grid: list[list[Cell]]) -> range:
    """From the first row of numbers to the last. A damaged row at either end is kept, so that it gets reported."""
    numeric = (index for index, row in enumerate(grid) if _is_data(row) and not names_samples(grid, index))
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


def _values(
    path: Path, grid: list[list[Cell]], rows: range, headings: dict[int, str], axes: list[int]
) -> dict[int, Array]:
    """The numbers in each of the columns that `headings` has."""
    header = [row for row in grid[: rows.start] if row]
    kept = [index for index in rows if (row := grid[index]) and row not in header]
    kept = [index for index in kept if not (isinstance(start := grid[index][0], str) and start[:1] == "#")]
    columns = list(zip_longest(*(grid[index] for index in kept), fillvalue=""))
    for column in columns[max(headings) + 1 :]:
        for index in compress(kept, map(is_number, column)):
            cause = "it has more numbers than the other rows: check its separators"
            raise InputError(f"{path}, row {index + 1}", cause)
    mark = decimal_mark(cell for index in kept[:: len(kept) // VOTING_CELLS + 1] for cell in grid[index])

    def refusal(cells: Sequence[Cell], at: int, cause: str) -> InputError:
        return InputError(f"{path}, row {kept[at] + 1}", f'"{cells[at]}" {cause}')

    values = {
        at: to_axis(columns[at], x_unit_in(heading), mark, partial(refusal, columns[at]))
        if at in axes
        else to_numbers(columns[at], mark, partial(refusal, columns[at]))
        for at, heading in headings.items()
    }
    filled = ~np.isnan(list(values.values())).all(axis=0)
    return {at: numbers[filled] for at, numbers in values.items()}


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
    y_lines = list(filter(_Y_LINE.search, lines))
    # The last line may be a header whose words were split at spaces, or that has other separators than the data.
    x_unit = x_unit_in(" ".join(x_lines)) if x_lines else x_unit_in_title(" ".join(lines[-1:]), x)
    y_unit = y_unit_in(" ".join(y_lines or lines[-1:]))
    if any(line.startswith(_OCEAN_OPTICS_MARK) for line in lines):
        # OOIBase32 names the quantity only in the file's suffix.
        return known_or(x_unit, NM), known_or(y_unit, y_unit_in(path.suffix))
    return x_unit, y_unit
