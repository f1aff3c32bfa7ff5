"""Spectra in text files and spreadsheets: finding the separator and the layout."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from woodlens.core import InputError, Spectrum
from woodlens.io.files import read_text
from woodlens.io.spectra.columns import read_columns
from woodlens.io.spectra.wide import read_wide
from woodlens.io.tables import SPREADSHEET_SUFFIXES, TABLE_SUFFIXES, Cell, read_grids


class NoSpectrumError(InputError):
    """The file is readable, and is about something else."""

    @property
    def may_be_other_file(self) -> bool:
        """Folders of spectra also hold licences and sample tables."""
        return Path(self.source).suffix.lower() in TABLE_SUFFIXES


def read(path: Path) -> list[Spectrum]:
    readings = filter(None, (read_wide(path, grid) or read_columns(path, grid) for grid in _grids(path)))
    # A text's grids are ways to split one table, and a workbook's are sheets that all count.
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
