"""The photos and spectra that one row of a sample table names."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from woodlens.core import InputError, Spectrum
from woodlens.io.images import IMAGE_SUFFIXES
from woodlens.io.listed_files import FileFinder
from woodlens.io.spectra import SPECTRUM_SUFFIXES, read_readings

# Folders' names have commas too, so a comma parts two files only after a suffix.
_BETWEEN_FILES = re.compile(r"[;|\n]|(?<=\.\w{3}),|(?<=\.\w{4}),")


@dataclass
class RowInputs:
    photos: list[Path] = field(default_factory=list)
    # Repeated readings.
    spectra: list[Spectrum] = field(default_factory=list)
    # Why a file can't be had, by its name as written.
    causes: dict[str, Exception] = field(default_factory=dict)


class RowReader:
    def __init__(self, folder: Path) -> None:
        self._photos = FileFinder(folder, IMAGE_SUFFIXES)
        self._spectra = FileFinder(folder, SPECTRUM_SUFFIXES)

    def read(self, files: Sequence[str], spectra: str, label: str) -> RowInputs:
        """From the cells of the file columns, which may name either kind, and of the spectrum column."""
        found = RowInputs()
        for cell in files:
            for name in self._names(cell, label):
                self._add(found, name, label, is_spectrum=not spectra and _is_spectrum(name))
        for name in self._names(spectra, label) if spectra else []:
            self._add(found, name, label, is_spectrum=True)
        return found

    def _names(self, cell: str, label: str) -> list[str]:
        """The files that a cell lists, unless one has that very name."""
        if not _BETWEEN_FILES.search(cell):
            return [cell]
        with suppress(LookupError):
            (self._spectra if _is_spectrum(cell) else self._photos).find(cell, likely_folder=label)
            return [cell]
        return [name.strip() for name in _BETWEEN_FILES.split(cell) if name.strip()] or [cell]

    def _add(self, found: RowInputs, name: str, label: str, *, is_spectrum: bool) -> None:
        try:
            if is_spectrum:
                found.spectra += read_readings(self._spectra.find(name, likely_folder=label))
            else:
                found.photos.append(self._photos.find(name, likely_folder=label))
        except (LookupError, InputError) as error:
            found.causes[name] = error


def _is_spectrum(name: str) -> bool:
    return Path(name).suffix.lower() in SPECTRUM_SUFFIXES
