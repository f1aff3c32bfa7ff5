"""The splits that a data.yaml, or lists such as val.txt, put pictures in."""

import re
from pathlib import Path, PureWindowsPath

from woodlens.core import Split
from woodlens.io.files import read_text
from woodlens.io.labels.class_lists import nearest_list, read_yaml
from woodlens.io.labels.tree import SPLITS, Tree, split_of


def listed_splits(tree: Tree) -> dict[Path, Split]:
    """A picture that is listed twice goes to the later of train, val and test, so that it is not trained on."""
    places = _yaml_places(tree)
    for file in tree.label_files(".txt"):
        if (split := split_of(re.split(r"[\W_]+", file.stem))) and not tree.has_stem(file.name):
            places.append((split, file))
    ordered = sorted(places, key=lambda entry: SPLITS.index(entry[0]))
    return {picture: split for split, place in ordered for picture in _pictures(tree, place)}


def _yaml_places(tree: Tree) -> list[tuple[Split, Path]]:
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


def _pictures(tree: Tree, place: Path) -> list[Path]:
    if place.suffix.lower() != ".txt":
        return [picture for picture in tree.pictures if picture.is_relative_to(place)]
    matches = (tree.matches(line.strip(), place)[0] for line in read_text(place).splitlines())
    return [pictures[0] for pictures in matches if len(pictures) == 1]
