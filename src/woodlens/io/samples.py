"""Labelled samples, from a folder with one subfolder a class, or from a table whose columns are found by name."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from woodlens.core import InputError, Sample, Spectrum, UsageError
from woodlens.io.files import PathLike, files_under, is_clutter, natural_key
from woodlens.io.images import IMAGE_SUFFIXES
from woodlens.io.listed_files import RowInputs, RowReader
from woodlens.io.spectra import SPECTRUM_SUFFIXES, read_readings, read_wide_table
from woodlens.io.spectra.cells import is_number
from woodlens.io.tables import TABLE_SUFFIXES, MissingColumnsError, Row, Table, column_key, read_table

_PLURALS = {"spectrum": "spectra"}
_SPLITS = {"train", "training", "val", "valid", "validation", "test", "testing"}
# These are the ways that R, pandas, spreadsheets and people write an empty cell.
_MISSING = {"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "-", "\u2013", "?"}
_MISSING |= {"#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"}

_NUMBER_ENDINGS = ("", "_id", "id", "_no", "_nr", "_number", "_name", "_code")

# Each list of headings is in order of preference.
FILE_COLUMNS = (
    *("file", "path", "file_path", "filepath", "image_path", "filename", "file_name"),
    *(f"{name}{end}" for name in ("image", "photo", "picture") for end in ("", "s", "_file", "_path", "_1", "1")),
    *("files", "file_1", "file1"),
)
SPECTRUM_COLUMNS = ("spectrum", "spectra", "spectrum_file", "spectrum_path", "spectral_file", "nir")
LABEL_COLUMNS = ("species", "label", "class", "species_name", "class_name", "taxon", "scientific_name", "tree_species")
GROUP_COLUMNS = tuple(name + ending for name in ("group", "tree", "specimen", "board") for ending in _NUMBER_ENDINGS)
_PLACES = ("forest", "site", "compartment", "stand", "transect", "plot", "subplot")
_PLACE_COLUMNS = tuple(name + ending for name in _PLACES for ending in _NUMBER_ENDINGS)


class RefusedFile(NamedTuple):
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
    refused: list[RefusedFile] = field(default_factory=list)


@dataclass(frozen=True)
class Columns:
    """The headings of a sample table's columns, where they are not the usual ones.

    >>> Columns(label="Wood type", group="Log").label
    'Wood type'

    Attributes:
        file: The column that names each row's photos.
        label: The column of classes.
        group: The column of trees, specimens or boards.
        spectrum: The column that names each row's spectrum files.
    """

    file: str | None = None
    label: str | None = None
    group: str | None = None
    spectrum: str | None = None


USUAL_COLUMNS = Columns()


def name_key(name: str) -> str:
    """A key that is equal for names that differ only in case, spacing, or how their accents are encoded.

    >>> name_key("Che\u0302ne  Vert") == name_key("chêne vert")
    True
    >>> name_key("12.0")
    '12'
    """
    # A table that has been through a program may have 12.0 for tree 12.
    return re.sub(r"^(\d+)\.0$", r"\1", unicodedata.normalize("NFKC", _tidy(name)).casefold())


def listing(names: Iterable[str], most: int = 20) -> str:
    """Join names for a message, and shorten a long list.

    >>> listing("abcd", most=2)
    'a, b and 2 more'
    """
    every = list(names)
    return ", ".join(every[:most]) + (f" and {len(every) - most} more" if len(every) > most else "")


def read_samples(data: PathLike, columns: Columns = USUAL_COLUMNS) -> SampleSet:
    """Read a folder with one subfolder for each class, or a table."""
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
        return read_sample_table(path, columns, read_wide_table(path))
    except InputError as error:
        raise UsageError(str(error)) from error


def read_sample_table(
    path: Path, columns: Columns, wide: Sequence[Spectrum], *, needs_labels: bool = True
) -> SampleSet:
    """Read a table that names photos and spectrum files, or that holds one spectrum in each row.

    `wide` is what `read_wide_table` gave for it. Without `needs_labels`, a sample's label may be empty.
    """
    in_rows = {spectrum.row: spectrum for spectrum in wide}
    table, chosen = _open_table(path, columns, list(in_rows.values()), needs_labels=needs_labels)
    file_columns = [chosen["file"]] if columns.file else _numbered_columns(table, chosen["file"])
    shown = chosen | {"file": '", "'.join(file_columns)}
    roles = ", ".join(f'{_PLURALS.get(role, role + "s")} from "{name}"' for role, name in shown.items() if name)
    found = SampleSet(notes=[f"{path}: {roles or 'a spectrum a row'}."])
    labels = _usual_spellings((_cell(row, chosen["label"]) for row in table.rows), found.notes)
    groups, plot_columns = _groups(table, chosen["group"], found.notes)
    reader = RowReader(path.parent)
    for row, label, group in zip(table.rows, labels, groups, strict=True):
        files = [cell for column in file_columns if (cell := _cell(row, column))]
        spectra = "" if in_rows else _cell(row, chosen["spectrum"])
        empty = [] if files or spectra or in_rows else [chosen["file"] or chosen["spectrum"]]
        empty += [chosen["label"]] if needs_labels and not label else []
        empty += [column for column in plot_columns if group and not _cell(row, column)]
        if empty:
            found.failures.append(table.error(row, f"{empty[0]} is empty: fill it in, or delete the row"))
            continue
        if in_rows:
            # The row holds the spectrum itself. Any file but a photo only says where it came from, and is not read.
            inputs = reader.read([file for file in files if Path(file).suffix.lower() in IMAGE_SUFFIXES], "", label)
            inputs.spectra = [in_rows[row.number]]
        else:
            inputs = reader.read(files, spectra, label)
        _add_row(found, table, row, inputs, label, group or None, named_by_row=bool(in_rows))
    return found


def names_files(path: Path) -> bool:
    """Whether a table lists photos or spectrum files, rather than the points of one spectrum."""
    try:
        table = read_table(path, needs=[FILE_COLUMNS + SPECTRUM_COLUMNS])
    except InputError:
        return False
    # An instrument's header can have a line that starts with "File" too.
    cells = (str(cell) for row in table.rows for cell in row.cells.values())
    return any(
        Path(cell).suffix.lower() in IMAGE_SUFFIXES | SPECTRUM_SUFFIXES and not is_number(cell) for cell in cells
    )


def _open_table(
    path: Path, columns: Columns, in_rows: Sequence[Spectrum], *, needs_labels: bool
) -> tuple[Table, dict[str, str]]:
    """The table, and the column that is chosen for each role; empty where it has none."""
    roles = {"file": FILE_COLUMNS, "spectrum": SPECTRUM_COLUMNS, "label": LABEL_COLUMNS, "group": GROUP_COLUMNS}
    given = {role: column_key(heading) for role, heading in vars(columns).items() if heading is not None}
    wanted = {
        role: (given[role],) if role in given else tuple(name for name in names if name not in given.values())
        for role, names in roles.items()
    }
    required = dict.fromkeys([*(["label"] if needs_labels else []), *given])
    if in_rows:
        rows = tuple(Row(each.row, {column_key(key): cell for key, cell in each.details.items()}) for each in in_rows)
        table = Table(path, tuple(rows[0].cells), rows)
        # Published tables have headings such as "Material class".
        for role in {"label", "group"} - given.keys():
            wanted[role] += tuple(name for name in table.columns if name.rpartition("_")[2] in wanted[role])
    else:
        needs = {} if given.keys() & {"file", "spectrum"} else {"file": wanted["file"] + wanted["spectrum"]}
        needs |= {role: wanted[role] for role in required}
        try:
            table = read_table(path, needs=list(needs.values()))
        except MissingColumnsError as error:
            # That error's message lists every heading that is recognised, which is too many to read.
            raise _lacks(path, next(role for role in needs if needs[role] in error.missing), given) from error
    chosen = {role: next((name for name in names if name in table.columns), "") for role, names in wanted.items()}
    for role in required:
        if not chosen[role]:
            raise _lacks(path, role, given)
    return table, chosen


def _numbered_columns(table: Table, first: str) -> list[str]:
    """The first file column and those numbered after it, such as `photo_2` beside `photo` or `photo_1`."""
    others = re.compile(re.escape(re.sub(r"_?1$", "", first)) + r"_?\d+")
    return [first, *(name for name in table.columns if name != first and others.fullmatch(name))] if first else []


def _place_columns(table: Table, group_column: str) -> list[str]:
    """The columns that say where a tree stands. A specimen's `site` may be where on it a reading was taken."""
    return [name for name in _PLACE_COLUMNS if name in table.columns] if group_column.startswith("tree") else []


def _cell(row: Row, column: str) -> str:
    return "" if (text := row.text(column)) in _MISSING else text


def _groups(table: Table, column: str, notes: list[str]) -> tuple[Sequence[str], list[str]]:
    """Each row's group, and the plot columns that went into its name because each plot numbers its trees afresh."""
    names = _usual_spellings((_cell(row, column) for row in table.rows), notes)
    plots = {}
    for heading in _place_columns(table, column):
        places = _usual_spellings((_cell(row, heading) for row in table.rows), [])
        trees = {(name, place) for name, place in zip(names, places, strict=True) if name}
        if len(set(places) - {""}) > 1 and len(trees) > len(set(names) - {""}):
            plots[heading] = places
    if not plots:
        return names, []
    notes.append(f"The same tree numbers recur by {' and '.join(plots)}, so those are taken as different trees.")
    parts = [(heading.partition("_")[0], cells) for heading, cells in (*plots.items(), ("tree", names))]
    return [
        ", ".join(f"{word} {cells[at]}" for word, cells in parts) if name else "" for at, name in enumerate(names)
    ], list(plots)


def _add_row(
    found: SampleSet, table: Table, row: Row, inputs: RowInputs, label: str, group: str | None, *, named_by_row: bool
) -> None:
    """A sample for each photo, the first with the spectra. They are of one tree or specimen, so they stay together."""
    if group is None and len(inputs.photos) > 1:
        group = f"{table.path.name}, row {row.number}"
    photos: Sequence[Path | None] = inputs.photos or [None] * bool(inputs.spectra)
    samples: list[Sample] = []
    for photo in photos:
        name = _name_within(photo or inputs.spectra[0].path or table.path, table.path.parent)
        name += f", row {row.number}" if named_by_row else ""
        samples.append(Sample(photo, label, group, name, () if samples else tuple(inputs.spectra)))
    found.samples += samples
    for written, cause in inputs.causes.items():
        found.failures.append(cause if isinstance(cause, InputError) else table.error(row, str(cause)))
        found.refused.append(RefusedFile(written, label, group, next(iter(samples), None)))


def _name_within(file: Path, folder: Path) -> str:
    # The paths are compared by their parts, since `Path.relative_to` would take longer than all the rest of a row.
    depth = len(folder.parts)
    is_within = file.parts[:depth] == folder.parts and file.anchor == folder.anchor
    return "/".join(file.parts[depth:]) if is_within else file.name


def _read_folder(folder: Path) -> SampleSet:
    entries = sorted((entry for entry in folder.iterdir() if not is_clutter(entry)), key=natural_key)
    files = {entry: files_under(entry, IMAGE_SUFFIXES) for entry in entries if entry.is_dir()}
    # Text files beside photos are mostly notes, so a folder holds one kind or the other.
    of_spectra = not any(files.values())
    if of_spectra:
        files = {entry: files_under(entry, SPECTRUM_SUFFIXES) for entry in files}
    classes = [entry for entry, own in files.items() if own]
    if not classes:
        raise UsageError(
            f"{folder}: no subfolder holds a picture or a spectrum: put each class's files in a subfolder of its name"
        )
    splits = [entry for entry in classes if entry.name.casefold() in _SPLITS]
    if len(splits) >= min(2, len(classes)):
        raise UsageError(f"{folder}: its subfolders are splits, not classes: give one, such as {splits[-1]}")

    found = SampleSet()
    if not of_spectra and files_under(folder, SPECTRUM_SUFFIXES - TABLE_SUFFIXES):
        found.notes.append(f"The spectra in {folder} are not read. To use them too, pair them with photos in a table.")
    for entry in entries:
        if files.get(entry) == []:
            found.notes.append(f"{entry} holds no pictures, so it is not a class.")
        elif entry.suffix.lower() in TABLE_SUFFIXES - {".txt"} and entry not in files:
            found.notes.append(f"{entry} is not read. If it names each photo's tree or specimen, give it as the data.")
    if loose := [entry for entry in entries if entry.suffix.lower() in IMAGE_SUFFIXES and entry not in files]:
        found.notes.append(f"Left out, since they are in no class's subfolder: {listing(map(os.fspath, loose))}.")
    for entry, label in zip(classes, _usual_spellings((entry.name for entry in classes), found.notes), strict=True):
        for file in files[entry]:
            # A subfolder's name is one group under every class, because a board has defects of several kinds.
            *subfolders, _ = file.relative_to(entry).parts
            group = _tidy(subfolders[0]) if subfolders else None
            if of_spectra:
                _add_readings(found, file, label, group, folder)
            else:
                found.samples.append(Sample(file, label, group, _name_within(file, folder)))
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


def _usual_spellings(names: Iterable[str], notes: list[str]) -> Sequence[str]:
    """Each name in its most frequent spelling, so that "oak" and "Oak " are one class."""
    tidied = [_tidy(name) for name in names]
    usual: dict[str, str] = {}
    read_as = {name: usual.setdefault(name_key(name), name) for name, _ in Counter(tidied).most_common()}
    notes += [f'"{name}" is read as "{spelling}".' for name, spelling in read_as.items() if name != spelling]
    return [read_as[name] for name in tidied]


def _tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def _lacks(path: Path, role: str, given: Mapping[str, str]) -> InputError:
    if role in given:
        return InputError(path, f"the table needs a column named {given[role]}, as --{role}-column says")
    usual = "species or label" if role == "label" else "file, photo or spectrum"
    return InputError(path, f"the table needs a column named {usual}: rename yours, or give --{role}-column")
