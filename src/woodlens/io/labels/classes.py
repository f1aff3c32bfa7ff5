"""The names of classes: the files that list them for YOLO labels and masks, and the ways that people spell them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from woodlens.core import VOCABULARY, InputError, UsageError
from woodlens.io.files import files_in, read_text
from woodlens.io.labels.shapes import malformed
from woodlens.io.samples import name_key
from woodlens.io.tables import read_table

Colour = tuple[int, ...]

YAML_SUFFIXES = frozenset({".yaml", ".yml"})
LIST_NAMES = (
    "classes.txt",
    "class_names.txt",
    "classes.names",
    "obj.names",
    "labelmap.txt",
    "_darknet.labels",
    "_classes.csv",
)
# These are the names that the makers of the VSB data set use.
_SYNONYMS = {"marrow": "pith", "knot_with_crack": "cracked_knot", "knot_missing": "missing_knot"}
# LabelMe reserves `_background_` and `__ignore__`, and converters carry them into the other formats.
_NOT_DEFECTS = {"background", "ignore"}
# A line of CVAT's labelmap.txt is `name:red,green,blue:parts:actions`, and all but the name may be empty.
_LABELMAP_LINE = re.compile(r"(?P<name>.+?)\s*:\s*(?:(?P<colour>\d+\s*,\s*\d+\s*,\s*\d+)\s*(?::.*)?|:[^:]*:[^:]*)")


def nearest_list(folders: Sequence[Path], *, plain_only: bool = False) -> Path | None:
    """The class list of the first folder that has one. A YAML file with `names` is preferred to a plain list."""
    for folder in folders:
        if found := [file for file in files_in(folder, YAML_SUFFIXES) if not plain_only and has_names(file)]:
            first = min(found, key=lambda file: file.stem.lower() != "data")
            rivals = [] if first.stem.lower() == "data" else found[1:]
            if rival := next((file for file in rivals if class_names(file) != class_names(first)), None):
                raise UsageError(f"{first} and {rival.name} list different classes: give one of them as the data")
            return first
        if lists := [file for file in folder.iterdir() if file.name.lower() in LIST_NAMES and file.is_file()]:
            return min(lists, key=lambda file: LIST_NAMES.index(file.name.lower()))
    return None


def has_names(file: Path) -> bool:
    """Whether a YAML file lists classes. It is not parsed, since it may be another program's."""
    return bool(re.search(r"\bnames[\"']?\s*:", read_text(file)))


def is_table(file: Path) -> bool:
    """Whether a class list gives each class's value in a mask."""
    return file.suffix.lower() == ".csv"


def class_names(file: Path) -> dict[int, str]:
    """The classes by number. They are numbered from 0, unless the file gives the numbers."""
    if is_table(file):
        table = read_table(file, needs=[("pixel_value", "value"), ["class"]])
        with malformed(file, "a table of mask values and classes"):
            return {int(float(row.text("pixel_value") or row.text("value"))): row.text("class") for row in table.rows}
    if file.suffix.lower() not in YAML_SUFFIXES:
        return {number: name for number, (name, _) in enumerate(_lines(file))}
    document = read_yaml(file)
    with malformed(file, "a list of classes under `names`"):
        names = document["names"]
        numbered = enumerate(names) if isinstance(names, list) else names.items()
        return {int(number): name.strip() for number, name in numbered}


def class_colours(file: Path) -> dict[int, Colour]:
    """The colours by class number, if the list is a labelmap.txt of CVAT's. One that is left out is empty."""
    lines = _lines(file) if file.suffix.lower() == ".txt" else []
    if all(colour is None and "::" not in name for name, colour in lines):
        return {}
    for name, colour in lines:
        if colour is None or max(colour, default=0) > 255:
            raise InputError(file, f'"{name}" has no colour: write name:red,green,blue:: with numbers up to 255')
    return {number: colour or () for number, (_, colour) in enumerate(lines)}


def _lines(file: Path) -> list[tuple[str, Colour | None]]:
    lines = [line for line in map(str.strip, read_text(file).splitlines()) if line and line[0] != "#"]
    return [
        (match["name"], tuple(map(int, re.findall(r"\d+", match["colour"] or ""))))
        if (match := _LABELMAP_LINE.fullmatch(line))
        else (line, None)
        for line in lines
    ]


def read_yaml(file: Path) -> Any:
    try:
        # Every value stays text, so that a class named "no" or "01" keeps its name.
        return yaml.load(read_text(file), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(file, f"not valid YAML ({' '.join(str(error).split())})") from error


def write_list(kinds: Sequence[str], folder: Path) -> None:
    (folder / LIST_NAMES[0]).write_text("".join(f"{kind}\n" for kind in kinds), encoding="utf-8")


def kind_key(name: str) -> str:
    """A key that is equal for names that differ in case, or in spaces, hyphens and underscores.

    >>> kind_key("Live-Knot "), kind_key("Marrow")
    ('live_knot', 'pith')
    """
    key = "_".join(name_key(name.replace("_", " ").replace("-", " ")).split())
    return _SYNONYMS.get(key, key)


def usual_names(written: Sequence[str], known: Sequence[str], rename: Mapping[str, str]) -> dict[str, str]:
    """The name to use for each written one: as `known` or the vocabulary spells it, or else as it is first written.

    `rename` is applied first. It can merge classes, and an empty new name drops a class's labels.
    """
    wanted = dict.fromkeys(_NOT_DEFECTS & set(map(kind_key, written)), "")
    wanted |= {kind_key(old): new for old, new in rename.items()}
    if unknown := wanted.keys() - set(map(kind_key, written)):
        raise UsageError(f'no label is named "{min(unknown)}" to rename: they are {", ".join(written)}')
    meant = {kind: printable(wanted.get(kind_key(kind), printable(kind) or "unnamed")) for kind in written}
    usual = {kind_key(name): name for name in reversed([*known, *VOCABULARY, *meant.values()])}
    return {kind: usual[kind_key(name)] for kind, name in meant.items()}


def printable(name: str) -> str:
    """A name without control characters or extra spaces."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", name).split())
