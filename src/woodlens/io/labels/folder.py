"""A data set of labelled pictures, in whichever format its files turn out to be."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from types import ModuleType

from woodlens.core import InputError, LabelledPicture, LabelSet, Split, UsageError, count_kinds, ordered_map
from woodlens.io.files import PathLike
from woodlens.io.images import read_layout
from woodlens.io.labels import class_masks, coco, labelme, voc, yolo
from woodlens.io.labels.frame import Placed, place_marks
from woodlens.io.labels.groups import implied_boards, listed_boards
from woodlens.io.labels.names import unify_names
from woodlens.io.labels.records import Marks, Record
from woodlens.io.labels.splits import listed_splits
from woodlens.io.labels.tree import Tree

# Each has `records(tree)` and `write(pictures, kinds, folder)`. Of two that label as many pictures, the first is read.
FORMATS: dict[str, ModuleType] = {"coco": coco, "labelme": labelme, "voc": voc, "yolo": yolo, "masks": class_masks}


def read_labels(
    data: PathLike,
    *,
    label_format: str | None = None,
    unlabelled_are_clear: bool = False,
    rename: Mapping[str, str] | None = None,
    known_kinds: Sequence[str] = (),
    splits: Sequence[Collection[Split | None]] = (),
) -> LabelSet:
    """Read a folder of labelled pictures, or a COCO file or `data.yaml` with the pictures beside it.

    rename: new names for classes. An empty one drops a class's labels.
    known_kinds: a model's class names, whose spelling the labels then take.
    splits: read only the pictures of the first of these sets of splits that has labels.
    """
    tree = _tree(Path(data))
    labels = LabelSet(Path(data), "", files=tree.files)
    try:
        records = _choose_format(tree, label_format, labels)
        masks = {} if labels.format == "masks" else _pair(tree, class_masks.records(tree))[0]
        listed, boards = listed_splits(tree), listed_boards(tree, labels.notes)
    except InputError as error:
        raise UsageError(str(error)) from error
    implied = implied_boards(tree)

    def split(picture: Path) -> Split | None:
        label_file = records[picture].file if picture in records else picture
        return listed.get(picture) or tree.split(picture) or tree.split(label_file)

    def read(picture: Path) -> tuple[LabelledPicture, Placed] | InputError:
        record = records.get(picture)
        try:
            marks, layout = record.read() if record else Marks(()), read_layout(picture)
            marks = class_masks.with_outlines(marks, masks[picture].file) if picture in masks else marks
            placed = place_marks(marks, layout, record.file if record else picture)
        except InputError as error:
            return error
        group = boards.get(picture) or marks.group or implied.get(picture)
        return LabelledPicture(picture, tree.name(picture), layout.size, placed.regions, group, split(picture)), placed

    # A picture whose label file is damaged is not clear wood.
    damaged = {picture for error in tree.failures for picture in tree.matches(Path(error.source).name)[0]}
    choices = ([picture for picture in tree.pictures if split(picture) in wanted] for wanted in splits)
    chosen = next((choice for choice in choices if records.keys() & choice), tree.pictures)
    pictures = [picture for picture in chosen if picture in records or picture not in damaged]
    usable = [picture for picture in pictures if unlabelled_are_clear or picture in records]
    labels.unlabelled = len(pictures) - len(usable)
    for result in ordered_map(read, usable):
        if isinstance(result, InputError):
            labels.failures.append(result)
            continue
        labels.pictures.append(result[0])
        labels.empty += result[1].empty
        labels.clipped += result[1].clipped
        labels.outside += result[1].outside
    if not labels.pictures:
        raise UsageError(str(labels.failures[0]) if labels.failures else f"{data}: no picture to use has labels")
    unify_names(labels, known_kinds, rename or {})
    if labels.format == "masks" and any(kind.startswith(class_masks.UNNAMED) for kind in count_kinds(labels.pictures)):
        labels.notes.append("the masks' classes have no names: add classes.txt, whose line n names the value n")
    return labels


def holds_labels(data: PathLike) -> bool:
    """Whether this is a set of labelled pictures, and not a folder of classes or a table."""
    try:
        tree = _tree(Path(data))
        return any(_pair(tree, each.records(tree))[0] for each in FORMATS.values())
    except UsageError, InputError:
        return False


def _tree(data: Path) -> Tree:
    if data.is_dir():
        tree = Tree(data)
    elif not data.exists():
        raise UsageError(f"{data}: no such file or folder")
    elif data.suffix.lower() == ".json":
        among_annotations = data.absolute().parent.name.lower() == "annotations"
        data = data.absolute() if among_annotations else data
        tree = Tree(data.parents[1 if among_annotations else 0], only=data)
    elif data.suffix.lower() in (".yaml", ".yml"):
        tree = Tree(data.parent)
    else:
        raise UsageError(f"{data}: give a folder of pictures and labels, a COCO file or a data.yaml")
    if not tree.pictures:
        raise UsageError(f"{tree.root}: there are no pictures in it: put the pictures and their labels in one folder")
    return tree


def _choose_format(tree: Tree, wanted: str | None, labels: LabelSet) -> dict[Path, Record]:
    """The records of the format that labels most pictures. A model's detections count only if there is nothing else."""
    if wanted is not None and wanted not in FORMATS:
        raise UsageError(f'there is no label format named "{wanted}": choose from {", ".join(FORMATS)}')
    found = {name: list(FORMATS[name].records(tree)) for name in ([wanted] if wanted else FORMATS)}
    drawn = {name: [record for record in records if not record.detected] for name, records in found.items()}
    paired = {name: _pair(tree, records) for name, records in (drawn if any(drawn.values()) else found).items()}
    labels.format = max(paired, key=lambda name: (len(paired[name][0]), len(paired[name][1])))
    records, failures = paired[labels.format]
    # A COCO file that cannot be parsed may be the labels that were meant, so other formats are no way round it.
    if unreadable := [error for error in tree.failures if not tree.has_stem(Path(error.source).name)]:
        raise unreadable[0]
    labels.failures = tree.failures + failures
    if not records:
        raise next(iter(labels.failures), None) or UsageError(
            f"{labels.source}: found {len(tree.pictures)} pictures, and no "
            f"{wanted or 'COCO, YOLO, Pascal VOC, LabelMe or mask'} labels: give the folder that holds both"
        )
    if others := [name for name, (own, _) in paired.items() if own and name not in (labels.format, "masks")]:
        labels.notes.append(f"there are also {' and '.join(others)} labels, which --format would read instead")
    return records


def _pair(tree: Tree, records: Iterable[Record]) -> tuple[dict[Path, Record], list[InputError]]:
    """Each picture's record. Of two that name one picture, the one whose folders fit better has it."""
    claims = [(*tree.matches(record.picture, record.file), record) for record in records]
    paired: dict[Path, Record] = {}
    fits: dict[Path, float] = {}
    failures = []
    for pictures, fit, record in sorted(claims, key=lambda claim: -claim[1]):
        if len(pictures) > 1:
            cause = f"{record.picture} could be {tree.name(pictures[0])} or {tree.name(pictures[1])}: rename one"
        elif not pictures or fits.get(pictures[0], fit) > fit:
            cause = f"no picture was found for {record.picture}: add it, or remove its labels"
        elif (rival := paired.setdefault(pictures[0], record)) is not record:
            raise UsageError(
                f"{tree.name(pictures[0])} is labelled twice, in {rival.file} and in {record.file}: "
                "keep one, or give the COCO file to use as the data"
            )
        else:
            fits[pictures[0]] = fit
            continue
        failures.append(InputError(record.file, cause))
    return paired, failures
