"""Labelled samples, from a folder with one subfolder a class or from a table."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from woodlens.core.errors import InputError, UsageError
from woodlens.core.sample import Sample
from woodlens.core.spectrum import Spectrum
from woodlens.io.files import PathLike, files_under, is_clutter, natural_key
from woodlens.io.images import IMAGE_SUFFIXES
from woodlens.io.listed_files import FileFinder
from woodlens.io.sample_columns import USUAL_COLUMNS, Columns, open_table
from woodlens.io.spectra import SPECTRUM_SUFFIXES, read_readings, read_wide_table
from woodlens.io.tables import TABLE_SUFFIXES, Row

_PLURALS = {"spectrum": "spectra"}
_SPLITS = {"train", "training", "val", "valid", "validation", "test", "testing"}
# How R, pandas, spreadsheets and people write an empty cell.
_MISSING = {"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "-", "\u2013", "?"}


class Refused(NamedTuple):
    """A file that a table's row names, and that could not be used."""

    name: str
    label: str
    group: str | None
    # What is left of the row, if anything.
    rest: Sample | None


@dataclass
class SampleSet:
    samples: list[Sample] = field(default_factory=list)
    # Rows that could not be used.
    failures: list[InputError] = field(default_factory=list)
    # What was chosen or assumed on the way.
    notes: list[str] = field(default_factory=list)
    refused: list[Refused] = field(default_factory=list)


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
    """A table that names photos and spectrum files, or that holds a spectrum a row.

    Without `needs_labels`, a sample's label may be empty.
    """
    in_rows = {spectrum.row: spectrum for spectrum in read_wide_table(path)}
    table, chosen = open_table(path, columns, list(in_rows.values()), needs_labels=needs_labels)
    found = SampleSet()
    roles = ", ".join(f'{_PLURALS.get(role, role + "s")} from "{name}"' for role, name in chosen.items() if name)
    found.notes.append(f"{path}: {roles or 'a spectrum a row'}.")
    labels = _usual_spellings((_cell(row, chosen["label"]) for row in table.rows), found.notes)
    groups = _usual_spellings((_cell(row, chosen["group"]) for row in table.rows), found.notes)
    finder = FileFinder(path.parent, IMAGE_SUFFIXES | SPECTRUM_SUFFIXES)
    for row, label, group in zip(table.rows, labels, groups, strict=True):
        file, spectrum = _cell(row, chosen["file"]), _cell(row, chosen["spectrum"])
        has_input = file or spectrum or in_rows
        if not has_input or (needs_labels and not label):
            empty = chosen["label"] if has_input else chosen["file"] or chosen["spectrum"]
            found.failures.append(table.error(row, f"{empty} is empty: fill it in, or delete the row"))
            continue
        # Beside a row's own spectrum, a file that is no photo only says where that came from.
        if in_rows and Path(file).suffix.lower() not in IMAGE_SUFFIXES:
            file = ""
        photo, spectra, causes = _inputs(finder, file, "" if in_rows else spectrum, label)
        spectra = [in_rows[row.number]] if in_rows else spectra
        sample = None
        if photo or spectra:
            name = _name_within(photo or spectra[0].path or path, path.parent)
            name += f", row {row.number}" if in_rows else ""
            found.samples.append(sample := Sample(photo, label, group or None, name, tuple(spectra)))
        for written, cause in causes.items():
            found.failures.append(cause if isinstance(cause, InputError) else table.error(row, str(cause)))
            found.refused.append(Refused(written, label, group or None, sample))
    return found


def _cell(row: Row, column: str) -> str:
    return "" if (text := row.text(column)) in _MISSING else text


def _inputs(
    finder: FileFinder, file: str, spectrum: str, label: str
) -> tuple[Path | None, list[Spectrum], dict[str, Exception]]:
    """A row's photo and spectra, and why any of its files can't be had.

    Its file may be either, and ";" or "|" parts the files of repeated readings.
    """
    if not spectrum and Path(file).suffix.lower() in SPECTRUM_SUFFIXES:
        file, spectrum = "", file
    photo, readings = None, []
    causes: dict[str, Exception] = {}
    try:
        photo = finder.find(file, likely_folder=label) if file else None
    except LookupError as error:
        causes[file] = error
    names = [name.strip() for name in re.split("[;|]", spectrum) if name.strip()]
    if spectrum and not (names or file):
        causes[spectrum] = LookupError(f'"{spectrum}" names no file')
    for name in names:
        try:
            readings += read_readings(finder.find(name, likely_folder=label))
        except (LookupError, InputError) as error:
            causes[name] = error
    return photo, readings, causes


def _name_within(file: Path, folder: Path) -> str:
    return file.relative_to(folder).as_posix() if file.is_relative_to(folder) else file.name


def _read_folder(folder: Path) -> SampleSet:
    entries = sorted((entry for entry in folder.iterdir() if not is_clutter(entry)), key=natural_key)
    photos = {entry: files_under(entry, IMAGE_SUFFIXES) for entry in entries if entry.is_dir()}
    # Text files beside photos are mostly notes, so a folder holds one kind or the other.
    of_spectra = not any(photos.values())
    if of_spectra:
        photos = {entry: files_under(entry, SPECTRUM_SUFFIXES) for entry in photos}
    classes = [entry for entry, files in photos.items() if files]
    if not classes:
        raise UsageError(
            f"{folder}: no subfolder holds a picture or a spectrum: put each class's files in a subfolder of its name"
        )
    if all(entry.name.casefold() in _SPLITS for entry in classes):
        raise UsageError(f"{folder}: its subfolders are splits, not classes: give one, such as {classes[-1]}")

    found = SampleSet()
    if not of_spectra and files_under(folder, SPECTRUM_SUFFIXES - TABLE_SUFFIXES):
        found.notes.append(f"The spectra in {folder} are not read. To use them too, pair them with photos in a table.")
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
            if of_spectra:
                _add_readings(found, photo, label, group, folder)
            else:
                found.samples.append(Sample(photo, label, group, _name_within(photo, folder)))
    return found


def _add_readings(found: SampleSet, file: Path, label: str, group: str | None, folder: Path) -> None:
    """A sample for each of a file's spectra. They may be repeats, so they stay together."""
    try:
        readings = read_readings(file)
    except InputError as error:
        found.failures.append(error)
        return
    name = _name_within(file, folder)
    group = group or (name if len(readings) > 1 else None)
    for reading in readings:
        found.samples.append(Sample(None, label, group, name + reading.source.removeprefix(str(file)), (reading,)))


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
