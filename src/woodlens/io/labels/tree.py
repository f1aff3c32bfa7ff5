"""The files of a data set: which picture a name means, which board it shows, and which split it is in."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

from woodlens.core import InputError, Split, UsageError, original_stem
from woodlens.io.files import files_in, files_under, folded
from woodlens.io.images import IMAGE_SUFFIXES
from woodlens.io.labels.classes import YAML_SUFFIXES, has_names, nearest_list
from woodlens.io.labels.data_yaml import DataYaml, listed_files
from woodlens.io.labels.shapes import read_json
from woodlens.io.samples import FILE_COLUMNS, GROUP_COLUMNS
from woodlens.io.tables import TABLE_SUFFIXES, read_table

SPLITS: tuple[Split, ...] = ("train", "val", "test")
MASK_ENDING = "_mask"
_MASK_FOLDERS = {"masks", "mask", "labels", "annotations", "segmentationclass", "segmentationclasspng"}
_PREVIEW_FOLDERS = re.compile(r"segmentationobject.*|.*visuali[sz]ations?")
# Ultralytics saves its plots, and copies of pictures with its predictions drawn on them, in these folders.
_RUN_FOLDERS = re.compile(r"(^|/)runs/(detect|segment|pose|obb|track|train|val)/")
# Folders that say what a file is, and nothing about which board it shows.
_STRUCTURAL = _MASK_FOLDERS | {"images", "image", "img", "imgs", "jpegimages", "photos", "pictures", "data", ".."}
_SPLIT = re.compile(r"(train)(?:ing|val)?\d*|(val)(?:id|idation)?\d*|(test)(?:ing)?\d*")


class FileTree:
    """The pictures, masks and label files under `root`.

    If `only` is given, it is the one label file that counts. If `named` is given, it says where the pictures are.
    """

    def __init__(self, root: Path, only: Path | None = None, named: DataYaml | None = None) -> None:
        folders = named.folders() if named else [root]
        if len({folder.anchor for folder in folders}) > 1:
            raise UsageError(f"{root}: its pictures are on several drives: put them on one")
        self.root = root = Path(os.path.commonpath(folders)) if named else root
        suffixes = IMAGE_SUFFIXES | {".json", ".txt", ".xml"}
        self.files = [file for folder in folders for file in files_under(folder, suffixes)]
        self._only, self.named = only, named
        self.pictures: list[Path] = []
        self.masks: list[Path] = []
        for file in (file for file in self.files if file.suffix.lower() in IMAGE_SUFFIXES):
            names = [folded(folder) for folder in self._folders(file)]
            is_mask = _MASK_FOLDERS.intersection(names) or file.stem.lower().endswith(MASK_ENDING)
            if not any(map(_PREVIEW_FOLDERS.fullmatch, names)) and (named or not self.is_from_a_run(file)):
                (self.masks if is_mask else self.pictures).append(file)
        if not self.pictures:
            # Some tools keep the pictures with their label files, in a folder named for those.
            self.pictures, self.masks = self.masks, []
        self._by_stem: defaultdict[str, list[Path]] = defaultdict(list)
        for picture in self.pictures:
            self._by_stem[folded(picture.stem)].append(picture)
        self.failures: list[InputError] = []

    def label_files(self, suffix: str) -> list[Path]:
        return [file for file in ([self._only] if self._only else self.files) if file.suffix.lower() == suffix]

    @cached_property
    def documents(self) -> dict[Path, dict[str, Any]]:
        """The JSON files that hold an object. Those that cannot be parsed go to `failures`."""
        documents = {}
        for file in self.label_files(".json"):
            try:
                documents[file] = read_json(file)
            except InputError as error:
                self.failures.append(error)
        return {file: document for file, document in documents.items() if isinstance(document, dict)}

    def name(self, file: Path) -> str:
        return file.relative_to(self.root).as_posix()

    def folders_above(self, file: Path) -> list[Path]:
        """Where a file's list of classes or boards may lie, nearest first."""
        inside = [self.root / folder for folder in file.relative_to(self.root).parents]
        # Exports keep their list of classes beside the splits, and a user may point at one split.
        return [*inside, *self.root.resolve().parents[:1]]

    def class_list(self, folder: Path) -> Path | None:
        """The list of classes for the label files in a folder."""
        if self.named and has_names(self.named.file):
            return self.named.file
        return nearest_list(self.folders_above(folder / "label"), plain_only=bool(self.named))

    def is_from_a_run(self, file: Path) -> bool:
        return bool(_RUN_FOLDERS.search("/".join([*self._folders(file), ""]).lower()))

    @cached_property
    def data_yaml(self) -> DataYaml | None:
        """The YAML file that was named, or else the one at the top of the data."""
        # Rival YAML files matter only to the formats that take their classes from one, and those report them.
        with suppress(UsageError):
            if not self.named and (file := nearest_list([self.root])) and file.suffix.lower() in YAML_SUFFIXES:
                return DataYaml(file, stays_inside=True)
        return self.named

    @cached_property
    def listed(self) -> dict[Path, Split]:
        """The pictures that the YAML file lists, if it lists any."""
        places = self.data_yaml.places if self.data_yaml else {}
        return _splits(self, [(split, place) for place, split in places.items()])

    @cached_property
    def wanted(self) -> list[Path]:
        """The pictures to read. The others are still needed, so that their labels do not land on these."""
        if self.named and self.named.places:
            return [picture for picture in self.pictures if picture in self.listed]
        return self.pictures

    def has_stem(self, written: str) -> bool:
        return bool(self._named(written))

    def matches(self, written: str, near: Path | None = None) -> tuple[list[Path], float]:
        """The pictures that best match a name that is written in the file `near`, and the score of that match."""
        path = PureWindowsPath(written)
        hints = set(_distinctive(path.parts[:-1])) | set(_distinctive(self._folders(near)) if near else ())
        split = split_of(path.parts[:-1]) or (self.split(near) if near else None)

        def fit(picture: Path) -> float:
            own = set(_distinctive(self._folders(picture)))
            same_split = split is not None and self.split(picture) == split
            same_suffix = picture.suffix.lower() == path.suffix.lower()
            return 2 * len(own & hints) + same_split + same_suffix / 2 - len(own ^ hints) / 100

        def is_elsewhere(picture: Path) -> bool:
            """Whether the name is of another board's picture. Folders that are not in this data set do not count."""
            own = set(_distinctive(self._folders(picture)))
            of_pictures, of_labels = self._folder_names
            return bool(own and hints and not own & hints and (hints & of_pictures or own & of_labels))

        fits = {picture: fit(picture) for picture in self._likeliest(written, hints) if not is_elsewhere(picture)}
        best = max(fits.values(), default=0.0)
        return [picture for picture, value in fits.items() if value == best], best

    def split(self, file: Path) -> Split | None:
        """The split that a file's folders name or, for a COCO file such as instances_val.json, that its name does."""
        is_listing = file.suffix.lower() == ".json" and not self.has_stem(file.name)
        return split_of([*self._folders(file), *(re.split(r"[\W_]+", file.stem) if is_listing else ())])

    def subfolder(self, picture: Path) -> str | None:
        return "/".join(part for part in self._folders(picture) if _distinctive([part])) or None

    @cached_property
    def _folder_names(self) -> list[set[str]]:
        """The names of the folders that hold pictures, and of those that hold other files."""
        parts = (self.pictures, set(self.files) - set(self.pictures))
        return [set(_distinctive({folder for file in files for folder in self._folders(file)})) for files in parts]

    def _named(self, written: str) -> list[Path]:
        return self._by_stem.get(self._stem(written), [])

    def _stem(self, written: str) -> str:
        path = PureWindowsPath(written)
        stem, name = folded(path.stem), folded(path.name)
        return stem if stem in self._by_stem else name

    def _likeliest(self, written: str, hints: set[str]) -> list[Path]:
        """Narrow down the pictures of this name, which every board may have, to those in all the hinted folders."""
        stem = self._stem(written)
        known = {hint: pictures for hint in hints if (pictures := self._by_stem_and_folder.get((stem, hint)))}
        fewest = min(known.values(), key=len, default=[])
        in_all = [picture for picture in fewest if known.keys() <= set(_distinctive(self._folders(picture)))]
        return in_all or self._by_stem.get(stem, [])

    @cached_property
    def _by_stem_and_folder(self) -> dict[tuple[str, str], list[Path]]:
        index = defaultdict(list)
        for stem, pictures in self._by_stem.items():
            for picture in pictures:
                for folder in set(_distinctive(self._folders(picture))):
                    index[stem, folder].append(picture)
        return index

    def _folders(self, file: Path) -> tuple[str, ...]:
        return file.parts[len(self.root.parts) : -1]


def split_of(words: Iterable[str]) -> Split | None:
    """The last of the words that names a split.

    >>> split_of(["train2017"]), split_of(["export", "Valid", "images"]), split_of(["contest"])
    ('train', 'val', None)
    """
    found = [match for word in map(folded, words) if (match := _SPLIT.fullmatch(word))]
    return SPLITS[(found[-1].lastindex or 1) - 1] if found else None


def listed_boards(tree: FileTree, notes: list[str]) -> dict[Path, str]:
    """Each picture's board, from a table of files and boards in the data's folder or the one above."""
    for folder in tree.folders_above(tree.root / "table"):
        for file in files_in(folder, TABLE_SUFFIXES - {".txt"}):
            try:
                table = read_table(file, needs=[FILE_COLUMNS, GROUP_COLUMNS])
            except InputError as error:
                # Tables about other things are passed over. An error in a row means that this is the table of boards.
                if error.source != str(file):
                    raise
                continue
            name, board = (next(filter(table.columns.__contains__, each)) for each in (FILE_COLUMNS, GROUP_COLUMNS))
            rows = [(row.text(name), row.text(board)) for row in table.rows if row.text(board)]
            if boards := _matched(tree, folder, rows):
                unlisted = len(tree.pictures) - len(boards)
                notes.append(
                    f'boards are from the column "{board}" of {file}'
                    + f", which lacks {unlisted} pictures" * (unlisted > 0)
                )
                return _with_siblings(tree, boards)
            if folder == tree.root:
                notes.append(f"{file} names none of the pictures, so its boards are not used")
    return {}


def implied_boards(tree: FileTree) -> dict[Path, str | None]:
    """Subfolders are boards, if there are several."""
    boards = {picture: tree.subfolder(picture) for picture in tree.pictures}
    return boards if len(set(boards.values())) > 1 else {}


def listed_splits(tree: FileTree) -> dict[Path, Split]:
    """The splits that a data.yaml, or lists such as val.txt, put pictures in."""
    splits = tree.listed if len(set(tree.listed.values())) > 1 else {}
    if tree.named and tree.named.places:
        return splits
    lists = [
        (split, file)
        for file in tree.label_files(".txt")
        if (split := split_of(re.split(r"[\W_]+", file.stem))) and not tree.has_stem(file.name)
    ]
    return dict(sorted([*splits.items(), *_splits(tree, lists).items()], key=lambda entry: SPLITS.index(entry[1])))


def _distinctive(folders: Iterable[str]) -> list[str]:
    """The folder names that could say which board a file shows."""
    return [folder for folder in map(folded, folders) if folder not in _STRUCTURAL and not _SPLIT.fullmatch(folder)]


def _matched(tree: FileTree, folder: Path, rows: list[tuple[str, str]]) -> dict[Path, str]:
    """Each listed picture's board. A path that exists means only that file, and no other file of the same name."""
    root = tree.root.resolve()
    by_place = {root / tree.name(picture): picture for picture in tree.pictures}
    copies = defaultdict(list)
    for picture in tree.pictures:
        if original_stem(picture) != picture.stem:
            copies[original_stem(picture)].append(picture)
    claims: list[tuple[float, Path, str]] = []
    base = folder.resolve()
    for written, board in rows:
        place = base / written.replace("\\", "/")
        if place in by_place:
            claims.append((float("inf"), by_place[place], board))
        # Path.is_file raises on a name that is too long.
        elif not os.path.isfile(place):  # noqa: PTH113
            pictures, fit = tree.matches(written)
            claims += [(fit, picture, board) for picture in pictures if len(pictures) == 1]
            claims += [(0, picture, board) for picture in copies.get(PureWindowsPath(written).stem, [])]
    return {picture: board for _, picture, board in sorted(claims, key=lambda claim: claim[0])}


def _with_siblings(tree: FileTree, boards: dict[Path, str]) -> dict[Path, str]:
    """A picture that the table lacks is of its subfolder's board, if that has only one."""
    by_subfolder = defaultdict(set)
    for picture, board in boards.items():
        by_subfolder[tree.subfolder(picture)].add(board)
    sole = {subfolder: own.pop() for subfolder, own in by_subfolder.items() if subfolder and len(own) == 1}
    return {picture: sole[own] for picture in tree.pictures if (own := tree.subfolder(picture)) in sole} | boards


def _splits(tree: FileTree, places: list[tuple[Split, Path]]) -> dict[Path, Split]:
    """A picture that is listed twice goes to the later of train, val and test, so that it is not trained on."""
    if not places:
        return {}
    root = Path(os.path.abspath(tree.root)).parts  # noqa: PTH100
    by_parts = {root + picture.parts[len(tree.root.parts) :]: picture for picture in tree.pictures}
    splits: dict[Path, Split] = {}
    for split, place in sorted(places, key=lambda entry: SPLITS.index(entry[0])):
        if place.suffix.lower() != ".txt":
            start = place.parts
            found = [picture for parts, picture in by_parts.items() if parts[: len(start)] == start]
        else:
            found, near = [], place if place.is_relative_to(tree.root) else None
            for line, file in listed_files(place):
                matches = [by_parts[file.parts]] if file and file.parts in by_parts else tree.matches(line, near)[0]
                found += matches if len(matches) == 1 else []
        splits |= dict.fromkeys(found, split)
    return splits
