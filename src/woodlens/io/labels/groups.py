"""Which board each picture shows, and which split it is in."""

import os
import re
from collections import defaultdict
from pathlib import Path, PureWindowsPath

from woodlens.core import InputError, Split, original_stem
from woodlens.io.files import files_in, read_text
from woodlens.io.labels.classes import nearest_list, read_yaml
from woodlens.io.labels.tree import SPLITS, FileTree, split_of
from woodlens.io.sample_columns import FILE_COLUMNS, GROUP_COLUMNS
from woodlens.io.tables import TABLE_SUFFIXES, read_table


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
    """The splits that a data.yaml, or lists such as val.txt, put pictures in.

    A picture that is listed twice goes to the later of train, val and test, so that it is not trained on.
    """
    places = _yaml_places(tree)
    for file in tree.label_files(".txt"):
        if (split := split_of(re.split(r"[\W_]+", file.stem))) and not tree.has_stem(file.name):
            places.append((split, file))
    ordered = sorted(places, key=lambda entry: SPLITS.index(entry[0]))
    return {picture: split for split, place in ordered for picture in _pictures(tree, place)}


def _matched(tree: FileTree, folder: Path, rows: list[tuple[str, str]]) -> dict[Path, str]:
    """A path that leads to a file from the table's folder means that file, and no other of its name."""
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


def _yaml_places(tree: FileTree) -> list[tuple[Split, Path]]:
    file = nearest_list([tree.root])
    document = read_yaml(file) if file and file.suffix.lower() in (".yaml", ".yml") else None
    if not isinstance(document, dict):
        return []
    places: dict[Path, Split] = {}
    for split in SPLITS:
        entries = document.get(split, [])
        for entry in entries if isinstance(entries, list) else [entries]:
            # The paths were written for another computer: the longest ending that exists here is meant.
            parts = [part for part in PureWindowsPath(str(document.get("path", "")), str(entry)).parts if part != ".."]
            endings = (tree.root.joinpath(*parts[first:]) for first in range(len(parts)))
            place = next((each for each in endings if any(file.is_relative_to(each) for file in tree.files)), None)
            # A set without splits names one folder for all of them.
            if entry and place:
                places.setdefault(place, split)
    return [(split, place) for place, split in places.items()] if len(set(places.values())) > 1 else []


def _pictures(tree: FileTree, place: Path) -> list[Path]:
    if place.suffix.lower() != ".txt":
        return [picture for picture in tree.pictures if picture.is_relative_to(place)]
    matches = (tree.matches(line.strip(), place)[0] for line in read_text(place).splitlines())
    return [pictures[0] for pictures in matches if len(pictures) == 1]
