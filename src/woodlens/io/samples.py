"""Labelled samples, from a folder with one subfolder a class or from a table."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from woodlens.core.errors import InputError, UsageError
from woodlens.core.sample import Sample
from woodlens.io.files import PathLike, files_under, is_clutter, natural_key
from woodlens.io.images import IMAGE_SUFFIXES
from woodlens.io.listed_files import FileFinder
from woodlens.io.tables import TABLE_SUFFIXES, column_key, read_table

# In order of preference.
FILE_COLUMNS = ("file", "path", "file_path", "filepath", "image_path", "filename", "file_name", "image", "photo")
LABEL_COLUMNS = ("species", "label", "class", "species_name", "class_name", "taxon")
GROUP_COLUMNS = tuple(
    f"{name}{ending}"
    for name in ("group", "tree", "specimen", "board")
    for ending in ("", "_id", "id", "_no", "_number")
)
_SPLITS = {"train", "training", "val", "valid", "validation", "test", "testing"}


@dataclass(frozen=True)
class Columns:
    """A table's headings, where they aren't the usual ones."""

    file: str | None = None
    label: str | None = None
    group: str | None = None


USUAL_COLUMNS = Columns()


@dataclass
class SampleSet:
    samples: list[Sample] = field(default_factory=list)
    # Rows that could not be used.
    failures: list[InputError] = field(default_factory=list)
    # What was chosen or assumed on the way.
    notes: list[str] = field(default_factory=list)


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spacing, or how their accents are encoded.

    >>> name_key("Che\u0302ne  Vert") == name_key("chêne vert")
    True
    >>> name_key("12.0")
    '12'
    """
    # A table that has been through a program may have 12.0 for tree 12.
    return re.sub(r"^(\d+)\.0$", r"\1", unicodedata.normalize("NFKC", _tidy(name)).casefold())


def read_samples(data: PathLike, columns: Columns = USUAL_COLUMNS) -> SampleSet:
    path = Path(data)
    if path.is_dir():
        if columns != USUAL_COLUMNS:
            raise UsageError(f"{path} is a folder, which has no columns: give a table, or leave the column options out")
        return _read_folder(path)
    if not path.exists():
        raise UsageError(f"{path}: no such file or folder")
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise UsageError(f"{path}: give a folder with one subfolder a class, or a CSV or spreadsheet table")
    try:
        return read_sample_table(path, columns)
    except InputError as error:
        raise UsageError(str(error)) from error


def read_sample_table(path: Path, columns: Columns, *, needs_labels: bool = True) -> SampleSet:
    """Without `needs_labels`, a sample's label may be empty."""
    roles = {"file": FILE_COLUMNS, "label": LABEL_COLUMNS, "group": GROUP_COLUMNS}
    given = {role: column_key(heading) for role, heading in vars(columns).items() if heading is not None}
    wanted = {
        role: (given[role],) if role in given else tuple(name for name in names if name not in given.values())
        for role, names in roles.items()
    }
    required = dict.fromkeys(["file", *(["label"] if needs_labels else []), *given])
    table = read_table(path, needs=[wanted[role] for role in required])
    chosen = {role: next((name for name in names if name in table.columns), "") for role, names in wanted.items()}

    found = SampleSet()
    found.notes.append(f"{path}: " + ", ".join(f'{role}s from "{name}"' for role, name in chosen.items() if name) + ".")
    labels = _usual_spellings((row.text(chosen["label"]) for row in table.rows), found.notes)
    groups = _usual_spellings((row.text(chosen["group"]) for row in table.rows), found.notes)
    finder = FileFinder(path.parent, IMAGE_SUFFIXES)
    for row, label, group in zip(table.rows, labels, groups, strict=True):
        written = row.text(chosen["file"])
        if not written or (needs_labels and not label):
            empty = chosen["label" if written else "file"]
            found.failures.append(table.error(row, f"{empty} is empty: fill it in, or delete the row"))
            continue
        try:
            photo = finder.find(written, likely_folder=label)
        except LookupError as error:
            found.failures.append(table.error(row, str(error)))
            continue
        name = photo.relative_to(path.parent).as_posix() if photo.is_relative_to(path.parent) else photo.name
        found.samples.append(Sample(photo, label, group or None, name))
    return found


def _read_folder(folder: Path) -> SampleSet:
    entries = sorted((entry for entry in folder.iterdir() if not is_clutter(entry)), key=natural_key)
    photos = {entry: files_under(entry, IMAGE_SUFFIXES) for entry in entries if entry.is_dir()}
    classes = [entry for entry, files in photos.items() if files]
    if not classes:
        raise UsageError(f"{folder}: no subfolder holds a picture: put each class's photos in a subfolder of its name")
    if all(entry.name.casefold() in _SPLITS for entry in classes):
        raise UsageError(f"{folder}: its subfolders are splits, not classes: give one, such as {classes[-1]}")

    found = SampleSet()
    for entry in entries:
        if photos.get(entry) == []:
            found.notes.append(f"{entry} holds no pictures, so it is not a class.")
        elif entry.suffix.lower() in TABLE_SUFFIXES - {".txt"} and entry not in photos:
            found.notes.append(f"{entry} is not read. If it names each photo's tree or specimen, give it as the data.")
    if loose := [entry for entry in entries if entry.suffix.lower() in IMAGE_SUFFIXES and entry not in photos]:
        found.notes.append(f"Left out, since they are in no class's subfolder: {listing(map(os.fspath, loose))}.")
    for entry, label in zip(classes, _usual_spellings((entry.name for entry in classes), found.notes), strict=True):
        for photo in photos[entry]:
            # One name under two classes is one group: a board has defects of several kinds.
            *subfolders, _ = photo.relative_to(entry).parts
            group = _tidy(subfolders[0]) if subfolders else None
            found.samples.append(Sample(photo, label, group, photo.relative_to(folder).as_posix()))
    return found


def listing(names: Iterable[str], most: int = 20) -> str:
    """Names for a message.

    >>> listing("abcd", most=2)
    'a, b and 2 more'
    """
    every = list(names)
    return ", ".join(every[:most]) + (f" and {len(every) - most} more" if len(every) > most else "")


def _usual_spellings(names: Iterable[str], notes: list[str]) -> Sequence[str]:
    """Each name in its most frequent spelling, so that "oak" and "Oak " are one class."""
    tidied = [_tidy(name) for name in names]
    usual: dict[str, str] = {}
    for name, _ in Counter(tidied).most_common():
        if usual.setdefault(name_key(name), name) != name:
            notes.append(f'"{name}" is read as "{usual[name_key(name)]}".')
    return [usual[name_key(name)] for name in tidied]


def _tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())
