"""Which board each picture shows, and which split a list puts it in."""

import re
from collections import Counter
from pathlib import Path

from woodlens.core.errors import InputError
from woodlens.core.labels import Split
from woodlens.io.files import files_in, read_text
from woodlens.io.labels.tree import Tree, split_of
from woodlens.io.sample_columns import FILE_COLUMNS, GROUP_COLUMNS
from woodlens.io.tables import TABLE_SUFFIXES, read_table

# Roboflow names each altered copy of a picture NAME_jpg.rf.HASH.jpg.
_ALTERED_COPY = re.compile(r"(.+)\.rf\.\w+")


def listed_boards(tree: Tree, notes: list[str]) -> dict[Path, str]:
    """From a table of files and boards, in the data's folder or the one above."""
    for folder in tree.folders_above(tree.root / "table"):
        for file in files_in(folder, TABLE_SUFFIXES - {".txt"}):
            try:
                table = read_table(file, needs=[FILE_COLUMNS, GROUP_COLUMNS])
            except InputError:
                continue
            name, board = (next(filter(table.columns.__contains__, each)) for each in (FILE_COLUMNS, GROUP_COLUMNS))
            claims = [(*tree.matches(row.text(name)), row.text(board)) for row in table.rows if row.text(board)]
            ranked = sorted(claims, key=lambda claim: claim[1])
            if boards := {pictures[0]: group for pictures, _, group in ranked if len(pictures) == 1}:
                notes.append(f'boards are from the column "{board}" of {file}')
                return boards
    return {}


def implied_boards(tree: Tree) -> dict[Path, str | None]:
    """Subfolders are boards, if there are several. Altered copies of one picture are one board too."""
    boards = {picture: tree.subfolder(picture) for picture in tree.pictures}
    if len(set(boards.values())) > 1:
        return boards
    originals = {picture: match[1] for picture in tree.pictures if (match := _ALTERED_COPY.fullmatch(picture.stem))}
    return dict(originals) if max(Counter(originals.values()).values(), default=0) > 1 else {}


def listed_splits(tree: Tree) -> dict[Path, Split]:
    """From train.txt, val.txt and test.txt, which list pictures. `trainval.txt` is overruled by `val.txt`."""
    lists = [(split, file) for file in tree.label_files(".txt") if (split := split_of([file.stem]))]
    return {
        picture: split
        for split, file in sorted(lists, key=lambda entry: entry[0] != "train")
        if not tree.has_stem(file.name)
        for line in read_text(file).splitlines()
        for picture in tree.matches(line.strip())[0]
    }
