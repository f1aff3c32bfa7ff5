"""Finding which of a sample table's columns holds what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from woodlens.core import InputError, Spectrum
from woodlens.io.images import IMAGE_SUFFIXES
from woodlens.io.spectra import SPECTRUM_SUFFIXES
from woodlens.io.spectra.numbers import is_number
from woodlens.io.tables import MissingColumnsError, Row, Table, column_key, read_table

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


def open_table(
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


def numbered_columns(table: Table, first: str) -> list[str]:
    """The first file column and those numbered after it, such as `photo_2` beside `photo` or `photo_1`."""
    others = re.compile(re.escape(re.sub(r"_?1$", "", first)) + r"_?\d+")
    return [first, *(name for name in table.columns if name != first and others.fullmatch(name))] if first else []


def place_columns(table: Table, group_column: str) -> list[str]:
    """The columns that say where a tree stands. A specimen's `site` may be where on it a reading was taken."""
    return [name for name in _PLACE_COLUMNS if name in table.columns] if group_column.startswith("tree") else []


def _lacks(path: Path, role: str, given: Mapping[str, str]) -> InputError:
    if role in given:
        return InputError(path, f"the table needs a column named {given[role]}, as --{role}-column says")
    usual = "species or label" if role == "label" else "file, photo or spectrum"
    return InputError(path, f"the table needs a column named {usual}: rename yours, or give --{role}-column")
