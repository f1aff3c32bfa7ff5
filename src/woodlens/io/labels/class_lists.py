"""The files that name numbered classes, for YOLO labels and for masks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from woodlens.core import InputError
from woodlens.io.files import files_in, read_text
from woodlens.io.labels.records import malformed
from woodlens.io.tables import read_table

LIST_NAMES = (
    "classes.txt",
    "class_names.txt",
    "classes.names",
    "obj.names",
    "labelmap.txt",
    "_darknet.labels",
    "_classes.csv",
)


def nearest_list(folders: Sequence[Path]) -> Path | None:
    """In the first folder that has one. A YAML file with `names` goes before a plain list."""
    for folder in folders:
        for file in sorted(files_in(folder, {".yaml", ".yml"}), key=lambda file: file.stem != "data"):
            if "names" in read_text(file):
                return file
        if lists := [file for file in folder.iterdir() if file.name.lower() in LIST_NAMES and file.is_file()]:
            return min(lists, key=lambda file: LIST_NAMES.index(file.name.lower()))
    return None


def is_table(file: Path) -> bool:
    """Whether it gives each class's value in a mask."""
    return file.suffix.lower() == ".csv"


def class_names(file: Path) -> dict[int, str]:
    """Numbered from 0, unless the file gives the numbers."""
    if is_table(file):
        table = read_table(file, needs=[("pixel_value", "value"), ["class"]])
        with malformed(file, "a table of mask values and classes"):
            return {int(float(row.text("pixel_value") or row.text("value"))): row.text("class") for row in table.rows}
    if file.suffix.lower() not in (".yaml", ".yml"):
        return dict(enumerate(line.strip() for line in read_text(file).splitlines() if line.strip() and line[0] != "#"))
    document = read_yaml(file)
    with malformed(file, "a list of classes under `names`"):
        names = document["names"]
        numbered = enumerate(names) if isinstance(names, list) else names.items()
        return {int(number): name.strip() for number, name in numbered}


def read_yaml(file: Path) -> Any:
    try:
        # Every value stays text, so that a class named "no" or "01" keeps its name.
        return yaml.load(read_text(file), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(file, f"not valid YAML ({' '.join(str(error).split())})") from error


def write_list(kinds: Sequence[str], folder: Path) -> None:
    (folder / LIST_NAMES[0]).write_text("".join(f"{kind}\n" for kind in kinds), encoding="utf-8")
