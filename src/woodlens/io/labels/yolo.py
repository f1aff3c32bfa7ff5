"""YOLO: a text file for each picture. A line has a class number and a box or a polygon, in shares of the sides."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import yaml

from woodlens.core import InputError, LabelledPicture, UsageError, box_corners
from woodlens.io.files import read_text, replacing
from woodlens.io.labels.classes import LIST_NAMES, class_names, nearest_list, write_list
from woodlens.io.labels.shapes import LabelEntry, RawLabels, Shape, malformed, points
from woodlens.io.labels.tree import FileTree

# A box may stick out of its picture, but a value past this is in pixels.
_MOST_SHARE = 2.0


def entries(tree: FileTree) -> Iterator[LabelEntry]:
    @cache
    def names_for(folder: Path) -> dict[int, str]:
        listing = nearest_list(tree.folders_above(folder / "label"))
        if listing is None:
            raise UsageError(f"{tree.root}: its YOLO labels have no class names: add data.yaml or classes.txt")
        try:
            return class_names(listing)
        except InputError as error:
            raise UsageError(str(error)) from error

    for file in tree.label_files(".txt"):
        among_labels = "labels" in tree.name(file).lower().split("/") and file.name.lower() not in LIST_NAMES
        if among_labels or tree.has_stem(file.name):
            yield LabelEntry(file, file.name, partial(_read, file, names_for))


def write(pictures: Sequence[LabelledPicture], kinds: Sequence[str], folder: Path) -> None:
    # Trainers refuse a set that mixes boxes with polygons.
    as_boxes = all(region.is_box for picture in pictures for region in picture.regions)
    for picture in pictures:
        lines = []
        for region in picture.regions:
            shares = region.outline / picture.size
            low, high = shares.min(axis=0), shares.max(axis=0)
            values = [*(low + high) / 2, *(high - low)] if as_boxes else shares.ravel()
            lines.append(" ".join([str(kinds.index(region.kind)), *(f"{value:.7f}" for value in values)]) + "\n")
        with replacing((folder / "labels" / picture.name).with_suffix(".txt")) as file:
            file.write_text("".join(lines), encoding="utf-8")
    write_list(kinds, folder)
    splits = sorted({picture.split for picture in pictures if picture.split})
    train = "images/train" if "train" in splits else "images"
    places = {"train": train, "val": train} | {split: f"images/{split}" for split in splits}
    document = places | {"names": dict(enumerate(kinds))}
    (folder / "data.yaml").write_text(yaml.safe_dump(document, allow_unicode=True), encoding="utf-8")


def _read(file: Path, names_for: Callable[[Path], dict[int, str]]) -> RawLabels:
    names, shapes = names_for(file.parent), []
    for number, line in enumerate(read_text(file).splitlines(), 1):
        if fields := line.partition("#")[0].split():
            with malformed(f"{file}, line {number}", "a YOLO label"):
                # Tools on a computer set to decimal commas write those.
                shapes.append(_shape([float(field.strip(",").replace(",", ".")) for field in fields], names))
    return RawLabels(shapes, relative=True)


def _shape(numbers: list[float], names: dict[int, str]) -> Shape:
    if len(numbers) < 5:
        raise ValueError("a line needs a class and at least four numbers, with spaces between")
    if numbers[0] not in names:
        raise ValueError(f"class {numbers[0]:g} is not in the list of {len(names)} classes, which starts at 0")
    # A number left over at the end is a confidence.
    pairs = points(numbers[1 : len(numbers) - 1 + len(numbers) % 2])
    if abs(pairs).max() > _MOST_SHARE:
        raise ValueError("coordinates must be shares of the picture from 0 to 1, not pixels")
    kind = names[int(numbers[0])]
    if len(pairs) > 2:
        return Shape(kind, pairs)
    return Shape(kind, box_corners(*(pairs[0] - pairs[1] / 2), *(pairs[0] + pairs[1] / 2)))
