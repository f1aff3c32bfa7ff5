"""Writing a data set in another label format."""

import shutil
from dataclasses import replace
from pathlib import Path

from woodlens.core import LabelledPicture, LabelSet, UsageError, count_kinds, ordered_map
from woodlens.io.files import PathLike, is_clutter
from woodlens.io.images import read_layout, read_picture, write_picture
from woodlens.io.labels.folder import FORMATS
from woodlens.io.labels.tree import split_of
from woodlens.io.outputs import distinct, short_names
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
    # Label files go by their pictures' stems, so no two may share one.
    places = short_names([picture.path.absolute() for picture in labels.pictures])
    stems = [_place(picture, place) for picture, place in zip(labels.pictures, places, strict=True)]
    pictures = list(ordered_map(lambda pair: _copy(*pair, folder), zip(labels.pictures, distinct(stems), strict=True)))
    FORMATS[label_format].write(pictures, sorted(count_kinds(pictures)), folder)
    if any(picture.group for picture in pictures):
        with csv_writer(folder / "boards.csv", ("file", "board")) as write_row:
            for picture in pictures:
                write_row((f"images/{picture.name}", picture.group))


def _place(picture: LabelledPicture, place: Path) -> Path:
    subfolders = [part for part in place.parent.parts if part.lower() != "images" and not split_of([part])]
    return Path(picture.split or "", *subfolders, place.stem)


def _copy(picture: LabelledPicture, stem: Path, folder: Path) -> LabelledPicture:
    # A turned photo is stored upright, so that every tool agrees on where the labels lie.
    is_turned = any(read_layout(picture.path).turn)
    name = stem.as_posix() + (".jpg" if is_turned else picture.path.suffix)
    target = folder / "images" / name
    target.parent.mkdir(parents=True, exist_ok=True)
    if is_turned:
        write_picture(target, read_picture(picture.path))
    else:
        shutil.copyfile(picture.path, target)
    return replace(picture, name=name)
