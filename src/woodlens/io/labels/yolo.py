"""YOLO: a text file for each picture. A line has a class number and a box or a polygon, in shares of the sides."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import yaml

from woodlens.core import InputError, LabelledPicture, UsageError, box_corners
from woodlens.io.files import folded, read_text, replacing
from woodlens.io.labels.classes import LIST_NAMES, YAML_SUFFIXES, class_names, read_yaml, write_list
from woodlens.io.labels.shapes import LabelEntry, RawLabels, Shape, malformed, points
from woodlens.io.labels.tree import FileTree

# A box may stick out of its picture, but a value past this is in pixels.
_MOST_SHARE = 2.0
_PREDICTED = "lines with a confidence among the labels, dropped as a model's predictions"

_Lines = list[tuple[int, list[str]]]


class _Layout(NamedTuple):
    names: dict[int, str]
    # How many numbers of keypoints follow each box, where the YAML file says.
    keypoint_numbers: int


def entries(tree: FileTree) -> Iterator[LabelEntry]:
    @cache
    def layout_for(folder: Path) -> _Layout | str:
        """The layout, or why there is none. That matters only if these files turn out to be the labels."""
        try:
            if listing := tree.class_list(folder):
                return _Layout(class_names(listing), _keypoint_numbers(listing))
        except (InputError, UsageError) as error:
            return str(error)
        if tree.named:
            return f"{tree.named.file}: it has no class names: list them under `names`"
        return f"{tree.root}: its YOLO labels have no class names: add data.yaml or classes.txt"

    for file, picture in _listed_files(tree) or _likely_files(tree):
        layout, lines = layout_for(file.parent), None
        keypoints = 0 if isinstance(layout, str) else layout.keypoint_numbers
        # A file that cannot be read is reported if its labels are wanted.
        with suppress(InputError):
            lines = _lines(file)
        detected = bool(lines and all(_parsed(fields, keypoints)[1] for _, fields in lines))
        detected |= not tree.named and tree.is_from_a_run(file)
        yield LabelEntry(file, picture, partial(_read, file, lines, layout), detected)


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


def _listed_files(tree: FileTree) -> list[tuple[Path, Path]]:
    """The label file of each picture that a named YAML lists: under `labels` in place of `images`, or beside it."""
    files = {folded(tree.name(file)): file for file in tree.label_files(".txt")} if tree.named else {}
    found = []
    for picture in tree.wanted if files else []:
        beside = f"/{folded(tree.name(picture.with_suffix('.txt')))}"
        if file := files.get("/labels/".join(beside.rsplit("/images/", 1))[1:]) or files.get(beside[1:]):
            found.append((file, picture))
    return found


def _likely_files(tree: FileTree) -> Iterator[tuple[Path, str]]:
    for file in tree.label_files(".txt"):
        among_labels = "labels" in map(str.lower, file.parts[len(tree.root.parts) :])
        if (among_labels and file.name.lower() not in LIST_NAMES) or tree.has_stem(file.name):
            yield file, file.name


def _keypoint_numbers(listing: Path) -> int:
    if listing.suffix.lower() not in YAML_SUFFIXES:
        return 0
    with malformed(listing, "a kpt_shape of keypoints and the numbers for each"):
        count, each = read_yaml(listing).get("kpt_shape") or (0, 0)
        return int(count) * int(each)


def _lines(file: Path) -> _Lines:
    """The number and the fields of each line. Tools on a computer set to decimal commas write those."""
    lines = enumerate((line.partition("#")[0].split() for line in read_text(file).splitlines()), 1)
    return [(number, [field.strip(",").replace(",", ".") for field in fields]) for number, fields in lines if fields]


def _read(file: Path, lines: _Lines | None, layout: _Layout | str) -> RawLabels:
    if isinstance(layout, str):
        raise UsageError(layout)
    drawn: list[Shape] = []
    predicted: list[Shape] = []
    for number, fields in _lines(file) if lines is None else lines:
        with malformed(f"{file}, line {number}", "a YOLO label"):
            length, has_confidence = _parsed(fields, layout.keypoint_numbers)
            (predicted if has_confidence else drawn).append(_shape(list(map(float, fields))[:length], layout.names))
    return RawLabels(drawn or predicted, remarks=[_PREDICTED] * len(predicted) if drawn else ())


def _parsed(fields: list[str], keypoint_numbers: int) -> tuple[int, bool]:
    """How many of a line's fields are its class and shape, and whether a confidence follows them.

    After the shape may come keypoints, a confidence and a track's number, in that order.
    """
    count = len(fields)
    if count <= 5:
        return count, False
    if keypoint_numbers and 0 <= count - 5 - keypoint_numbers <= 2:
        length, rest = 5, fields[5 + keypoint_numbers :]
    elif _ends_in_keypoints(fields):
        length, rest = 5, []
    else:
        # No share is a whole number above 1, so that is a track's.
        left_over = (
            1 if count % 2 == 0 else 2 if fields[-1].isdigit() and fields[-1].lstrip("0") not in ("", "1") else 0
        )
        length, rest = count - left_over, fields[count - left_over :]
    return length, bool(rest) and re.fullmatch(r"\d*\.\d+|[\d.]+[eE]-\d+", rest[0]) is not None


def _ends_in_keypoints(fields: list[str]) -> bool:
    """Whether a box is followed by x, y and a visibility of 0, 1 or 2, in a way that no polygon could be."""
    rest = [field.rstrip("0").rstrip(".") or "0" if "." in field else field for field in fields[5:]]
    flags = set(rest[2::3])
    is_no_polygon = "2" in flags or len(fields) % 2 == 0 or set(rest) == {"0"}
    return len(rest) % 3 == 0 and flags <= {"0", "1", "2"} and is_no_polygon


def _shape(numbers: list[float], names: dict[int, str]) -> Shape:
    if len(numbers) < 5:
        raise ValueError("a line needs a class and at least four numbers, with spaces between")
    if numbers[0] not in names:
        raise ValueError(f"class {numbers[0]:g} is not in the list of {len(names)} classes, which starts at 0")
    pairs = points(numbers[1:])
    if abs(pairs).max() > _MOST_SHARE:
        raise ValueError("coordinates must be shares of the picture from 0 to 1, not pixels")
    outline = pairs if len(pairs) > 2 else box_corners(*(pairs[0] - pairs[1] / 2), *(pairs[0] + pairs[1] / 2))
    return Shape(names[int(numbers[0])], outline, relative=True)
