"""Finding the photos and spectra that a table names, even if it was written on another computer."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PureWindowsPath

from woodlens.core import InputError, Spectrum
from woodlens.io.files import files_under, folded
from woodlens.io.images import IMAGE_SUFFIXES
from woodlens.io.spectra import SPECTRUM_SUFFIXES, read_readings

Parts = tuple[str, ...]
Index = dict[Parts, list[Path]]

# The names of folders may have commas too, so a comma separates two files only after a suffix.
_BETWEEN_FILES = re.compile(r"[;|\n]|(?<=\.\w{3}),|(?<=\.\w{4}),")


class FileFinder:
    """Finds the files of one type under a table's folder."""

    def __init__(self, folder: Path, suffixes: Collection[str]) -> None:
        self._folder = folder
        self._suffixes = suffixes
        self._folder_name = _parts(folder.resolve().name)

    def find(self, written: str, *, likely_folder: str = "") -> Path:
        """The file at that path from the table's folder or, failing that, the one under it whose path ends alike.

        The suffix may be left out. A file of the same name in a different subfolder is never taken.
        Raises LookupError with the cause.
        """
        direct = self._folder / written.replace("\\", "/")
        # Path.is_file raises on a name that is too long.
        if os.path.isfile(direct):  # noqa: PTH113
            return direct
        wanted = _parts(written)
        matches = self._ending_alike(wanted)
        if len(matches) > 1 and len(wanted) == 1:
            matches = self._ending_alike(_parts(f"{likely_folder}/{written}")) or matches
        if len(matches) > 1:
            raise LookupError(f"{written} could be {matches[0]} or {matches[1]}: write its path in full")
        if not matches:
            raise LookupError(f"{written} was not found: write its path from the table's folder")
        return matches[0]

    def _ending_alike(self, wanted: Parts) -> list[Path]:
        by_path, by_ending = self._indexes
        if matches := by_path.get(wanted) or by_ending.get(wanted):
            return matches
        endings = [wanted[start:] for start in range(1, len(wanted) - 1)]
        # A file beside the table matches a longer path only if that ends in the table's folder or is absolute.
        if len(wanted) > 1 and (wanted[-2:-1] == self._folder_name or wanted[0].endswith("\\")):
            endings.append(wanted[-1:])
        return next((by_path[ending] for ending in endings if ending in by_path), [])

    @cached_property
    def _indexes(self) -> tuple[Index, Index]:
        """The files by their paths from the folder, and by each shorter ending of those."""
        by_path: Index = defaultdict(list)
        by_ending: Index = defaultdict(list)
        for path in files_under(self._folder, self._suffixes):
            *folders, name = (folded(part) for part in path.parts[len(self._folder.parts) :])
            for parts in ((*folders, name), (*folders, name.rpartition(".")[0])):
                by_path[parts].append(path)
                for start in range(1, len(parts)):
                    by_ending[parts[start:]].append(path)
        return by_path, by_ending


@dataclass
class RowInputs:
    photos: list[Path] = field(default_factory=list)
    # These are repeated readings of one spot.
    spectra: list[Spectrum] = field(default_factory=list)
    # Why each unusable file could not be found or read, by its name as written.
    causes: dict[str, Exception] = field(default_factory=dict)


class RowReader:
    """Finds the photos, and reads the spectra, that a row of a sample table names."""

    def __init__(self, folder: Path) -> None:
        self._photos = FileFinder(folder, IMAGE_SUFFIXES)
        self._spectra = FileFinder(folder, SPECTRUM_SUFFIXES)

    def read(self, files: Sequence[str], spectra: str, label: str) -> RowInputs:
        """`files` are the cells of the file columns, which may name either type. `spectra` is the spectrum cell."""
        found = RowInputs()
        for cell in files:
            for name in self._names(cell, label):
                self._add(found, name, label, is_spectrum=not spectra and _is_spectrum(name))
        for name in self._names(spectra, label) if spectra else []:
            self._add(found, name, label, is_spectrum=True)
        return found

    def _names(self, cell: str, label: str) -> list[str]:
        """The files that a cell lists. The whole cell is one name if a file has that name."""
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


def _parts(path: str) -> Parts:
    return PureWindowsPath(folded(path)).parts
