"""Spreadsheets as rows of cells, within limits that are checked before the memory is spent.

calamine fills a sheet's whole rectangle at once, and ends the process if it cannot. A file of 2 kB with one far cell
can ask for gigabytes, so each sheet's last row and column are first found in its XML.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import cache
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from woodlens.core import InputError
from woodlens.io.files import describe_os_error

MOST_CELLS = 10_000_000
MOST_UNPACKED_MB = 500

# A spreadsheet's numbers stay numbers, so that their decimal mark is never in doubt.
Cell = str | float
# The last row and the last column that hold a value, counted from 1.
Extent = tuple[int, int]

_XLSX_SHEET = re.compile(rb"<(\w+:|)sheetData\b")
_XLSX_PLACE = re.compile(rb"""[^>]*?\sr=["']([A-Za-z]{0,3})(\d{1,9})""")
_XLSX_TEXT_END = re.compile(rb"</(?:\w+:)?si>")
_XLSX_SHARED_USE = re.compile(rb't="s"[^>]*>\s*<(?:\w+:)?v>(\d{1,9})')
_ODS_ROW = re.compile(rb'<table:table[ >]|<table:table-row\b(?:[^>]*?rows-repeated="(\d{1,9})")?')
_ODS_REPEATS = re.compile(rb'columns-repeated="(\d{1,9})"')


def read_sheets(path: Path) -> Iterator[list[list[Cell]]]:
    """The rows of each visible sheet. An empty row has no cells."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        content = io.BytesIO(path.read_bytes())
        if zipfile.is_zipfile(content):
            _check_archive(path, zipfile.ZipFile(content))
        content.seek(0)
        book = CalamineWorkbook.from_filelike(content)
        extents = []
        for name in (sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible):
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            if sheet.start and sheet.end:
                # The old .xls format has no XML to look at first, but its sheets are small enough to load.
                extents.append((sheet.end[0] + 1, sheet.end[1] + 1))
                _check_cells(path, extents)
                margin: list[Cell] = [""] * sheet.start[1]
                yield [_cells(margin, row) for row in sheet.iter_rows(preserve_errors=True)]
    except OSError as error:
        raise InputError(path, describe_os_error(error)) from error
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, IndexError) as error:
        raise InputError(path, "not a spreadsheet, or a damaged one") from error


def _cells(margin: list[Cell], row: list[Any]) -> list[Cell]:
    cells = [cell if type(cell) is float else _as_cell(cell) if cell != "" else "" for cell in row]
    return margin + cells if any(cells) or 0 in cells else []


def _as_cell(value: object) -> Cell:
    """An error such as #REF! is kept as text, as it is in a CSV file, since an empty cell can mean "no limit"."""
    return float(value) if type(value) is int else str(getattr(value, "value", value)).strip()


def _check_archive(path: Path, archive: zipfile.ZipFile) -> None:
    size = sum(part.file_size for part in archive.infolist() if part.filename.lower().endswith((".xml", ".bin")))
    _check_size(path, size)
    extents: list[Extent] = []
    text_lengths: list[int] = []
    for name in archive.namelist():
        if name.lower().endswith("sharedstrings.xml"):
            ends = chain([0], (end.end() for end in _XLSX_TEXT_END.finditer(archive.read(name))))
            text_lengths = [end - start for start, end in pairwise(ends)]
    for name in archive.namelist():
        if name == "content.xml":
            extents += _ods_extents(archive.read(name))
        elif re.fullmatch(r"xl/(worksheets/)?[^/]+\.xml", name, re.IGNORECASE):
            xml = archive.read(name)
            extents.append(_xlsx_extent(xml))
            # A text is stored once, and copied into every cell that uses it.
            if len(xml) // 20 * max(text_lengths, default=0) > MOST_UNPACKED_MB * 1e6:
                size += sum(text_lengths[int(use[1])] for use in _XLSX_SHARED_USE.finditer(xml))
        _check_size(path, size)
        _check_cells(path, extents)


def _xlsx_extent(xml: bytes) -> Extent:
    if not (sheet := _XLSX_SHEET.search(xml)):
        return 0, 0
    row_tag, cell_tag, cell_end = (tag % sheet[1] for tag in (b"<%srow", b"<%sc", b"</%sc>"))
    cell_with_place = cell_tag + b" "
    rows = columns = number = 0
    start = xml.find(row_tag, sheet.end())
    while start >= 0:
        end = xml.find(row_tag, start + 1)
        # A cell that is only formatted has no closing tag.
        last = xml.rfind(cell_end, start, end)
        cell = xml.rfind(cell_with_place, start, last) if last >= 0 else -1
        if cell >= 0 and (place := _XLSX_PLACE.match(xml, cell)):
            number, column = int(place[2]), _column_number(place[1])
        else:
            # A row or a cell that does not give its place follows the one before it.
            number = int(place[2]) if (place := _XLSX_PLACE.match(xml, start)) else number + 1
            column = xml.count(cell_tag, start, max(last, 0))
        if column:
            rows, columns = max(rows, number), max(columns, column)
        start = end
    return rows, columns


@cache
def _column_number(letters: bytes) -> int:
    return sum(26**power * (letter - ord("A") + 1) for power, letter in enumerate(reversed(letters.upper())))


def _ods_extents(xml: bytes) -> list[Extent]:
    extents: list[Extent] = [(0, 0)]
    number = 0
    # The added tag marks where the last row ends.
    for tag, following in pairwise(_ODS_ROW.finditer(xml + b"<table:table>")):
        number += int(tag[1] or 1)
        if not tag[0].startswith(b"<table:table-row"):
            extents.append((0, 0))
            number = 0
        elif (last := xml.rfind(b"office:value-type", tag.end(), following.start())) >= 0:
            row = xml[tag.end() : xml.find(b">", last)]
            cells = row.count(b"<table:table-cell") + row.count(b"<table:covered-table-cell")
            cells += sum(int(count) - 1 for count in _ODS_REPEATS.findall(row))
            extents[-1] = number, max(extents[-1][1], cells)
    return extents


def _check_size(path: Path, size: int) -> None:
    if size > MOST_UNPACKED_MB * 1e6:
        raise InputError(path, f"the workbook unpacks to more than {MOST_UNPACKED_MB} MB: save the table as CSV")


def _check_cells(path: Path, extents: list[Extent]) -> None:
    if sum(rows * columns for rows, columns in extents) > MOST_CELLS:
        rows, columns = max(extents, key=lambda extent: extent[0] * extent[1])
        raise InputError(
            path,
            f"the workbook has more than {MOST_CELLS:,} cells, as a sheet reaches row {rows} and column {columns}: "
            "delete any rows and columns beyond the table, or save the table as CSV",
        )
