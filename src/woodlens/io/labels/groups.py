"""Which board each picture shows."""

import os
from collections import defaultdict
from pathlib import Path, PureWindowsPath

from woodlens.core import InputError, original_stem
from woodlens.io.files import files_in
from woodlens.io.labels.tree import Tree
from woodlens.io.sample_columns import FILE_COLUMNS, GROUP_COLUMNS
from woodlens.io.tables import TABLE_SUFFIXES, read_table


def listed_boards(tree: Tree, notes: list[str]) -> dict[Path, str]:
    """From a table of files and boards, in the data's folder or the one above."""
    for folder in tree.folders_above(tree.root / "table"):
        for file in files_in(folder, TABLE_SUFFIXES - {".txt"}):
            try:
                table = read_table(file, needs=[FILE_COLUMNS, GROUP_COLUMNS])
            except InputError as error:
                # Other tables are none of our business, but a wrong row shows that this one has the columns.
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


def implied_boards(tree: Tree) -> dict[Path, str | None]:
    """Subfolders are boards, if there are several."""
    boards = {picture: tree.subfolder(picture) for picture in tree.pictures}
    return boards if len(set(boards.values())) > 1 else {}


def _matched(tree: Tree, folder: Path, rows: list[tuple[str, str]]) -> dict[Path, str]:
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


def _with_siblings(tree: Tree, boards: dict[Path, str]) -> dict[Path, str]:
    """A picture that the table lacks is of its subfolder's board, if that has only one."""
    by_subfolder = defaultdict(set)
    for picture, board in boards.items():
        by_subfolder[tree.subfolder(picture)].add(board)
    sole = {subfolder: own.pop() for subfolder, own in by_subfolder.items() if subfolder and len(own) == 1}
    return {picture: sole[own] for picture in tree.pictures if (own := tree.subfolder(picture)) in sole} | boards
