"""Finding the files that a table names, though it was written on another computer."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from pathlib import Path, PureWindowsPath

from woodlens.io.files import files_under

Parts = tuple[str, ...]
Index = dict[Parts, list[Path]]


class FileFinder:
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
        # A bare file beside the table matches only a path that leads to the table's folder, or is absolute.
        if len(wanted) > 1 and (wanted[-2:-1] == self._folder_name or wanted[0].endswith("\\")):
            endings.append(wanted[-1:])
        return next((by_path[ending] for ending in endings if ending in by_path), [])

    @cached_property
    def _indexes(self) -> tuple[Index, Index]:
        """The files by their paths from the folder, and by each shorter ending of those."""
        by_path: Index = defaultdict(list)
        by_ending: Index = defaultdict(list)
        for path in files_under(self._folder, self._suffixes):
            *folders, name = (_folded(part) for part in path.parts[len(self._folder.parts) :])
            for parts in ((*folders, name), (*folders, name.rpartition(".")[0])):
                by_path[parts].append(path)
                for start in range(1, len(parts)):
                    by_ending[parts[start:]].append(path)
        return by_path, by_ending


def _parts(path: str) -> Parts:
    return PureWindowsPath(_folded(path)).parts


def _folded(name: str) -> str:
    """Without case, as on Windows, and with accents composed, which macOS takes apart."""
    return unicodedata.normalize("NFC", name).casefold()
