"""Reading a data set of labelled pictures in whichever format its files turn out to be, and writing one.

Each format has a module here, and is listed in `FORMATS`.
"""

import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from woodlens.core import InputError, LabelledPicture, LabelSet, Region, Split, UsageError, count_kinds, ordered_map
from woodlens.io.files import PathLike, distinct, fitting_stem, is_clutter, short_names
from woodlens.io.images import read_layout, read_picture, write_picture
from woodlens.io.labels import class_masks, coco, labelme, voc, yolo
from woodlens.io.labels.classes import YAML_SUFFIXES, printable, usual_names
from woodlens.io.labels.data_yaml import DataYaml
from woodlens.io.labels.legend import UNNAMED
from woodlens.io.labels.shapes import LabelEntry, PlacedLabels, RawLabels, place_labels
from woodlens.io.labels.tree import FileTree, implied_boards, listed_boards, listed_splits, split_of
from woodlens.io.tables import csv_writer


class LabelFormat(Protocol):
    """What each format's module provides."""

    def entries(self, tree: FileTree) -> Iterator[LabelEntry]: ...

    def write(self, pictures: Sequence[LabelledPicture], kinds: Sequence[str], folder: Path) -> None: ...


# If two formats label equally many pictures, the first is read.
FORMATS: dict[str, LabelFormat] = {"coco": coco, "labelme": labelme, "voc": voc, "yolo": yolo, "masks": class_masks}


def read_labels(
    data: PathLike,
    *,
    label_format: str | None = None,
    unlabelled_are_clear: bool = False,
    rename: Mapping[str, str] | None = None,
    known_kinds: Sequence[str] = (),
    splits: Sequence[Collection[Split | None]] = (),
) -> LabelSet:
    """Read a folder of labelled pictures, a COCO file with the pictures beside it, or what a `data.yaml` lists.

    >>> import tempfile
    >>> from PIL import Image
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.new("RGB", (200, 100)).save(Path(folder, "17.jpg"))
    ...     _ = Path(folder, "17.txt").write_text("0 0.5 0.5 0.25 0.5")
    ...     _ = Path(folder, "classes.txt").write_text("Dead knot")
    ...     labels = read_labels(folder)
    >>> labels.format, [(region.kind, region.box) for region in labels.pictures[0].regions]
    ('yolo', [('dead_knot', (75.0, 25.0, 125.0, 75.0))])

    Args:
        data: The folder, COCO file or `data.yaml`.
        label_format: `coco`, `labelme`, `voc`, `yolo` or `masks`. The default is the one that labels most pictures.
        unlabelled_are_clear: Take pictures without a label file as clear wood, instead of leaving them out.
        rename: New names for classes. An empty new name drops a class's labels.
        known_kinds: A model's class names, whose spelling the labels then take.
        splits: Sets of splits in order of preference. Only the first set that has labels is read.
    """
    try:
        tree = _tree(Path(data))
        labels = LabelSet(Path(data), "", files=tree.files + [Path(data)] * bool(tree.named))
        entries, predicted = _choose_format(tree, label_format, labels)
        masks = {} if labels.format == "masks" else _pair(tree, class_masks.entries(tree))[0]
        listed, boards = listed_splits(tree), listed_boards(tree, labels.notes)
    except InputError as error:
        raise UsageError(str(error)) from error
    implied = implied_boards(tree)

    def split(picture: Path) -> Split | None:
        label_file = entries[picture].file if picture in entries else picture
        return listed.get(picture) or tree.split(picture) or tree.split(label_file)

    def read(picture: Path) -> tuple[LabelledPicture, PlacedLabels] | InputError:
        """The picture, still without its regions, and the shapes that will become those."""
        entry = entries.get(picture)
        try:
            raw, layout = entry.read() if entry else RawLabels(()), read_layout(picture)
            raw = class_masks.with_outlines(raw, masks[picture].file) if picture in masks else raw
            placed = place_labels(raw, layout, entry.file if entry else picture)
        except InputError as error:
            return error
        group = boards.get(picture) or raw.group or implied.get(picture)
        return LabelledPicture(picture, tree.name(picture), layout.size, (), group, split(picture)), placed

    # A picture whose label file is damaged, or holds a model's predictions, is not clear wood.
    unsure = predicted | {picture for error in tree.failures for picture in tree.matches(Path(error.source).name)[0]}
    choices = ([picture for picture in tree.wanted if split(picture) in wanted] for wanted in splits)
    chosen = next((choice for choice in choices if entries.keys() & choice), tree.wanted)
    pictures = [picture for picture in chosen if picture in entries or picture not in unsure]
    usable = [picture for picture in pictures if unlabelled_are_clear or picture in entries]
    labels.unlabelled = len(pictures) - len(usable)
    results = list(ordered_map(read, usable))
    labels.failures += [result for result in results if isinstance(result, InputError)]
    found = [result for result in results if not isinstance(result, InputError)]
    if not found:
        raise UsageError(str(labels.failures[0]) if labels.failures else f"{data}: no picture to use has labels")
    _add_pictures(labels, found, known_kinds, rename or {})
    labels.notes += _yaml_notes(tree, labels)
    if labels.format == "masks" and any(kind.startswith(UNNAMED) for kind in count_kinds(labels.pictures)):
        labels.notes.append("the masks' classes have no names: add classes.txt, whose line n names the value n")
    return labels


def holds_labels(data: PathLike) -> bool:
    """Whether this is a set of labelled pictures, and not a folder of classes or a table."""
    try:
        tree = _tree(Path(data))
        return any(_pair(tree, each.entries(tree))[0] for each in FORMATS.values())
    except UsageError, InputError:
        return False


def refuse_used_folder(folder: Path, data: Path) -> None:
    """Refuse an output folder that has files, or is inside the data. Either would mix two data sets."""
    if folder.exists() and (not folder.is_dir() or not all(map(is_clutter, folder.iterdir()))):
        raise UsageError(f"{folder} is not empty: name a new folder")
    if data.is_dir() and folder.resolve().is_relative_to(data.resolve()):
        raise UsageError(f"{folder} is inside the data, and would be read as part of it: name a folder beside it")


def write_labels(labels: LabelSet, out: PathLike, label_format: str) -> list[InputError]:
    """Copy the pictures to `images` in a new folder, with their labels and a table of their boards.

    Returns an error for each picture that could not be read, and was left out.
    """
    writer, folder = _format(label_format), Path(out)
    refuse_used_folder(folder, labels.source)
    # A label file is named after its picture's stem, so the stems must all differ.
    places = short_names([picture.path.absolute() for picture in labels.pictures])
    stems = [_place(picture, place) for picture, place in zip(labels.pictures, places, strict=True)]
    copies = list(ordered_map(lambda pair: _copy(*pair, folder), zip(labels.pictures, distinct(stems), strict=True)))
    pictures = [copy for copy in copies if not isinstance(copy, InputError)]
    writer.write(pictures, sorted(count_kinds(pictures)), folder)
    if any(picture.group for picture in pictures):
        with csv_writer(folder / "boards.csv", ("file", "board")) as write_row:
            for picture in pictures:
                write_row((f"images/{picture.name}", picture.group))
    return [copy for copy in copies if isinstance(copy, InputError)]


def _format(name: str) -> LabelFormat:
    if name not in FORMATS:
        raise UsageError(f'there is no label format named "{name}": choose from {", ".join(FORMATS)}')
    return FORMATS[name]


def _tree(data: Path) -> FileTree:
    if data.is_dir():
        tree = FileTree(data)
    elif not data.exists():
        raise UsageError(f"{data}: no such file or folder")
    elif data.suffix.lower() == ".json":
        among_annotations = data.absolute().parent.name.lower() == "annotations"
        data = data.absolute() if among_annotations else data
        tree = FileTree(data.parents[1 if among_annotations else 0], only=data)
    elif data.suffix.lower() in YAML_SUFFIXES:
        tree = FileTree(data, named=DataYaml(data))
    else:
        raise UsageError(f"{data}: give a folder of pictures and labels, a COCO file or a data.yaml")
    if not tree.pictures:
        raise UsageError(f"{tree.root}: there are no pictures in it: put the pictures and their labels in one folder")
    if not tree.wanted:
        raise UsageError(f"{data}: there are no pictures in the folders that it lists: correct its train and val")
    return tree


def _choose_format(tree: FileTree, wanted: str | None, labels: LabelSet) -> tuple[dict[Path, LabelEntry], set[Path]]:
    """The entries of the format that labels most pictures, and the pictures that have only predictions in it.

    A model's predictions count as labels only if there is nothing else.
    """
    found = {"yolo": list(yolo.entries(tree))} if tree.named and wanted is None else {}
    if not any(found.values()):
        found = {name: list(_format(name).entries(tree)) for name in (FORMATS if wanted is None else [wanted])}
    drawn = {name: [entry for entry in entries if not entry.detected] for name, entries in found.items()}
    paired = {name: _pair(tree, entries) for name, entries in (drawn if any(drawn.values()) else found).items()}
    labels.format = max(paired, key=lambda name: (len(paired[name][0]), len(paired[name][1])))
    entries, failures = paired[labels.format]
    # A COCO file that cannot be parsed may hold the intended labels, so no other format is read in its place.
    if unreadable := [error for error in tree.failures if not tree.has_stem(Path(error.source).name)]:
        raise unreadable[0]
    labels.failures = tree.failures + failures
    if not entries:
        raise next(iter(labels.failures), None) or UsageError(
            f"{labels.source}: found {len(tree.pictures)} pictures, and no "
            f"{wanted or 'COCO, YOLO, Pascal VOC, LabelMe or mask'} labels: give the folder that holds both"
        )
    if others := [name for name, (own, _) in paired.items() if own and name not in (labels.format, "masks")]:
        labels.notes.append(f"there are also {' and '.join(others)} labels, which --format would read instead")
    predictions = [entry for entry in found[labels.format] if entry.detected]
    if not any(drawn.values()):
        labels.notes.append("these labels are a model's predictions, since there are no others")
    elif predictions:
        labels.notes.append(f"files of a model's predictions, left out: {len({each.file for each in predictions})}")
    return entries, {picture for entry in predictions for picture in _matches(tree, entry)[0]}


def _matches(tree: FileTree, entry: LabelEntry) -> tuple[list[Path], float]:
    return ([entry.picture], 0) if isinstance(entry.picture, Path) else tree.matches(entry.picture, entry.file)


def _yaml_notes(tree: FileTree, labels: LabelSet) -> list[str]:
    if tree.named:
        return [f"{tree.named.file} lists {entry}, which does not exist" for entry in tree.named.missing]
    if tree.data_yaml and tree.listed and (count := sum(each.path not in tree.listed for each in labels.pictures)):
        return [f"pictures that {tree.data_yaml.file} does not list (give it as the data to leave them out): {count}"]
    return []


def _pair(tree: FileTree, entries: Iterable[LabelEntry]) -> tuple[dict[Path, LabelEntry], list[InputError]]:
    """Each picture's entry. If two entries name one picture, the one whose folders match better is used."""
    claims = [(*_matches(tree, entry), entry) for entry in entries]
    paired: dict[Path, LabelEntry] = {}
    fits: dict[Path, float] = {}
    failures = []
    for pictures, fit, entry in sorted(claims, key=lambda claim: -claim[1]):
        if len(pictures) > 1:
            cause = f"{entry.picture} could be {tree.name(pictures[0])} or {tree.name(pictures[1])}: rename one"
        elif not pictures or fits.get(pictures[0], fit) > fit:
            cause = f"no picture was found for {entry.picture}: add it, or remove its labels"
        elif (rival := paired.setdefault(pictures[0], entry)) is not entry:
            raise UsageError(
                f"{tree.name(pictures[0])} is labelled twice, in {rival.file} and in {entry.file}: "
                "keep one, or give the COCO file to use as the data"
            )
        else:
            fits[pictures[0]] = fit
            continue
        failures.append(InputError(entry.file, cause))
    return paired, failures


def _add_pictures(
    labels: LabelSet,
    found: Sequence[tuple[LabelledPicture, PlacedLabels]],
    known_kinds: Sequence[str],
    rename: Mapping[str, str],
) -> None:
    """Give each picture its regions, with every class spelled one way, and count the faulty labels."""
    counts = Counter(shape.kind for _, placed in found for shape in placed.shapes)
    names = usual_names([kind for kind, _ in counts.most_common()], known_kinds, rename)
    labels.notes += [f'"{printable(old)}" is read as {new or "clear wood"}' for old, new in names.items() if old != new]
    remarks = Counter(remark for _, placed in found for remark in placed.remarks)
    labels.notes += [f"{remark}: {count}" for remark, count in remarks.items()]
    for picture, placed in found:
        regions = tuple(Region(names[kind], outline) for kind, outline, _ in placed.shapes if names[kind])
        labels.pictures.append(replace(picture, regions=regions))
        labels.empty += placed.empty
        labels.clipped += placed.clipped
        labels.outside += placed.outside


def _place(picture: LabelledPicture, place: Path) -> Path:
    subfolders = [part for part in place.parent.parts if part.lower() != "images" and not split_of([part])]
    return Path(picture.split or "", *subfolders, fitting_stem(place.stem))


def _copy(picture: LabelledPicture, stem: Path, folder: Path) -> LabelledPicture | InputError:
    # A turned photo is stored upright, so that every tool agrees on where the labels lie.
    try:
        upright = read_picture(picture.path) if any(read_layout(picture.path).turn) else None
    except InputError as error:
        return error
    name = stem.as_posix() + (picture.path.suffix if upright is None else ".jpg")
    target = folder / "images" / name
    target.parent.mkdir(parents=True, exist_ok=True)
    if upright is None:
        shutil.copyfile(picture.path, target)
    else:
        write_picture(target, upright)
    return replace(picture, name=name)
