"""The folders and lists of pictures that a YOLO data set's YAML file names."""

import os
from pathlib import Path, PureWindowsPath
from typing import Any, get_args

from woodlens.core import Split, UsageError
from woodlens.io.files import folded, read_text
from woodlens.io.labels.classes import read_yaml


class DataYaml:
    """`places` gives the split of each listed folder or list that exists, and `missing` names those that do not.

    With `stays_inside`, only places in the file's own folder count, since that folder was given as the data.
    """

    def __init__(self, file: Path, *, stays_inside: bool = False) -> None:
        self.file, self._folder, self._stays_inside = file, _absolute(file).parent, stays_inside
        document = read_yaml(file)
        self._document: dict[str, Any] = document if isinstance(document, dict) else {}
        self._path = _written(self._document.get("path"))
        self.places: dict[Path, Split] = {}
        self.missing: list[str] = []
        for split in get_args(Split):
            entries = self._document.get(split) or (split == "val" and self._document.get("validation")) or []
            for entry in filter(None, map(_written, entries if isinstance(entries, list) else [entries])):
                if place := self._find(entry):
                    # A set without splits names one folder for all of them.
                    self.places.setdefault(place, split)
                elif entry not in self.missing:
                    self.missing.append(entry)

    def folders(self) -> list[Path]:
        """The folders that hold the listed pictures and their labels. None of them lies in another."""
        if self.missing and not self.places:
            raise UsageError(
                f'{self.file}: there is no {Path(self._path, self.missing[0])}: set "path" to the data set\'s folder'
            )
        places = {place for place in self.places if place.is_dir()}
        for listing in self.places.keys() - places:
            places |= {listing.parent, *(picture.parent for _, picture in listed_files(listing) if picture)}
        bases = [_absolute(self._folder / self._path), self._folder]
        homes = {next((base for base in bases if place.is_relative_to(base)), _home(place)) for place in places}
        return sorted(home for home in homes if homes.isdisjoint(home.parents)) or [self._folder]

    def _find(self, entry: str) -> Path | None:
        # Roboflow starts each entry with a ../ that is not meant.
        meant = [self._folder / self._path / each for each in (entry.removeprefix("../"), entry)]
        # If the paths were written for another computer, the longest ending that exists here is meant.
        parts = [part for part in PureWindowsPath(self._path, entry).parts if part != ".."]
        # What is left of a missing test/images is not the test part.
        count = len(parts) - (len(parts) > 1 and parts[-2].lower() in ("train", "val", "valid", "test"))
        endings = [Path(*parts[first:]) for first in range(count)]
        moved = [self._folder / ending for ending in endings if not PureWindowsPath(ending).anchor]
        # The file may also lie in a folder of its own, with a path from the folder above.
        above = [self._folder.parent / self._path / entry] if self._path not in ("", ".") else []
        found = filter(None, (_as_spelled(_absolute(place)) for place in [*meant, *above, *moved]))
        return next((place for place in found if not self._stays_inside or place.is_relative_to(self._folder)), None)


def listed_files(listing: Path) -> list[tuple[str, Path | None]]:
    """Each line of a list of pictures, with the file that it names if the path is still right."""
    lines = [line.strip() for line in read_text(listing).splitlines() if line.strip()]
    places = (_absolute(listing.parent / _written(line)) for line in lines)
    # Path.is_file raises on a name that is too long.
    return [(line, place if os.path.isfile(place) else None) for line, place in zip(lines, places, strict=True)]  # noqa: PTH113


def _written(path: object) -> str:
    text = str(path or "").replace("\\", "/")
    return "" if text in ("null", "~") else os.path.expanduser(text)  # noqa: PTH111 - Path.expanduser can raise


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - a linked folder keeps its own name


def _as_spelled(path: Path) -> Path | None:
    """An absolute path as its folders spell it, if it exists. Case does not count, as on Windows."""
    if path.parent == path:
        return path if path.exists() else None
    if not (parent := _as_spelled(path.parent)):
        return None
    try:
        names = [name for name in os.listdir(parent) if folded(name) == folded(path.name)]  # noqa: PTH208
    except OSError:
        names = []
    place = parent / (names[0] if names and path.name not in names else path.name)
    return place if os.path.exists(place) else None  # noqa: PTH110


def _home(place: Path) -> Path:
    """The folder that holds both the pictures in `place` and their labels."""
    return next((folder.parent for folder in (place, *place.parents) if folder.name.lower() == "images"), place)
