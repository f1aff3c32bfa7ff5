"""Finding the files that a table names, though it was written on another computer."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from pathlib import Path, PureWindowsPath

from woodlens.io.files import files_under

Parts = tuple[str, ...]


class FileFinder:
    def __init__(self, folder: Path, suffixes: Collection[str]) -> None:
        self._folder = folder
        self._suffixes = suffixes

    def find(self, written: str, *, likely_folder: str = "") -> Path:
        """The file at that path from the table's folder or, failing that, the one under it whose path ends alike.

        Raises LookupError with the cause. A file of the same name in a different subfolder is never taken.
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
            raise LookupError(f"{written} could be {matches[0]} or {matches[1]}: write its folder too")
        if not matches:
            raise LookupError(f"{written} was not found: write its path from the table's folder")
        return matches[0]

    def _ending_alike(self, wanted: Parts) -> list[Path]:
        by_depth = defaultdict(list)
        for parts, path in self._by_name.get(wanted[-1], []) if wanted else []:
            depth = min(len(parts), len(wanted))
            # A bare file beside the table matches only a path that leads to the table's folder, or is absolute.
            elsewhere = len(parts) == 1 < len(wanted) and wanted[-2:-1] != _parts(self._folder.resolve().name)
            if parts[-depth:] == wanted[-depth:] and (not elsewhere or wanted[0].endswith("\\")):
                by_depth[depth].append(path)
        return by_depth[max(by_depth, default=0)]

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[Parts, Path]]]:
        index = defaultdict(list)
        for path in files_under(self._folder, self._suffixes):
            parts = _parts(str(path.relative_to(self._folder)))
            index[parts[-1]].append((parts, path))
        return index


def _parts(path: str) -> Parts:
    """Without case, as on Windows, and with accents composed, which macOS takes apart."""
    return PureWindowsPath(unicodedata.normalize("NFC", path).casefold()).parts
