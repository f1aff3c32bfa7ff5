"""Writing a data set in another label format."""

import shutil
from dataclasses import replace
from pathlib import Path

from woodlens.core.errors import UsageError
from woodlens.core.labels import LabelSet, count_kinds
from woodlens.io.files import PathLike, is_clutter
from woodlens.io.images import read_layout, read_picture, write_picture
from woodlens.io.labels.folder import FORMATS
from woodlens.io.labels.tree import split_of
from woodlens.io.outputs import output_paths
from woodlens.io.tables import csv_writer


def refuse_used_folder(folder: Path, data: Path) -> None:
    """Files left from another set, or a copy inside the data, would be read as part of it."""
    if folder.exists() and (not folder.is_dir() or not all(map(is_clutter, folder.iterdir()))):
        raise UsageError(f"{folder} is not empty: name a new folder")
    if data.is_dir() and folder.resolve().is_relative_to(data.resolve()):
        raise UsageError(f"{folder} is inside the data, and would be read as part of it: name a folder beside it")


def write_labels(labels: LabelSet, out: PathLike, label_format: str) -> None:
    """Copy the pictures to `images` in a new folder, with their labels and a table of their boards."""
    if label_format not in FORMATS:
        raise UsageError(f'there is no label format named "{label_format}": choose from {", ".join(FORMATS)}')
    folder = Path(out)
    refuse_used_folder(folder, labels.source)
    # Stems are made unique, since label files go by them.
    places = output_paths([picture.path for picture in labels.pictures], Path(), ".stem")
    pictures = []
    for picture, place in zip(labels.pictures, places, strict=True):
        subfolders = [part for part in place.parent.parts if part.lower() != "images" and not split_of([part])]
        # A turned photo is stored upright, so that every tool agrees on where the labels lie.
        is_turned = any(read_layout(picture.path).turn)
        name = Path(picture.split or "", *subfolders, place.name).with_suffix(
            ".jpg" if is_turned else picture.path.suffix
        )
        target = folder / "images" / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if is_turned:
            write_picture(target, read_picture(picture.path))
        else:
            shutil.copyfile(picture.path, target)
        pictures.append(replace(picture, name=name.as_posix()))
    FORMATS[label_format].write(pictures, sorted(count_kinds(pictures)), folder)
    if any(picture.group for picture in pictures):
        with csv_writer(folder / "boards.csv", ("file", "board")) as write_row:
            for picture in pictures:
                write_row((f"images/{picture.name}", picture.group))
