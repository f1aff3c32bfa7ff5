"""Pascal VOC: an XML file for each picture, with a name and a box for each object."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from woodlens.core import InputError, LabelledPicture, box_corners
from woodlens.io.files import read_text, replacing
from woodlens.io.labels.shapes import LabelEntry, RawLabels, Shape, declared_size, malformed, points, turned_box
from woodlens.io.labels.tree import FileTree

_SIDES = ("xmin", "ymin", "xmax", "ymax")


def entries(tree: FileTree) -> Iterator[LabelEntry]:
    for file in tree.label_files(".xml"):
        # Files get renamed with their pictures, and the name inside is then stale.
        if tree.has_stem(file.name):
            yield LabelEntry(file, file.name, partial(_read, file))
            continue
        try:
            written = _parse(file).findtext("filename")
        except InputError:
            continue
        if written:
            yield LabelEntry(file, written.strip(), partial(_read, file))


def write(pictures: Sequence[LabelledPicture], kinds: Sequence[str], folder: Path) -> None:
    for picture in pictures:
        root = Element("annotation")
        _add(root, filename=Path(picture.name).name)
        _add(SubElement(root, "size"), width=picture.size[0], height=picture.size[1], depth=3)
        for region in picture.regions:
            item = SubElement(root, "object")
            _add(item, name=region.kind, difficult=0)
            # Readers expect whole pixels, and a thin crack must not round to nothing.
            x0, y0, x1, y1 = map(round, region.box)
            _add(SubElement(item, "bndbox"), xmin=x0, ymin=y0, xmax=max(x1, x0 + 1), ymax=max(y1, y0 + 1))
        ElementTree.indent(root)
        with replacing((folder / "annotations" / picture.name).with_suffix(".xml")) as file:
            file.write_bytes(ElementTree.tostring(root, "utf-8"))


def _parse(file: Path) -> Element:
    try:
        root = ElementTree.fromstring(read_text(file).strip() or "<annotation/>")
    except ElementTree.ParseError as error:
        raise InputError(file, f"not valid XML ({error}): export it again") from error
    if root.tag != "annotation":
        raise InputError(file, f"not Pascal VOC, which starts with <annotation> and not <{root.tag}>")
    return root


def _read(file: Path) -> RawLabels:
    root = _parse(file)
    with malformed(file, "Pascal VOC"):
        shapes = [_shape(item) for item in root.findall("object")]
        return RawLabels(shapes, declared_size(root.findtext("size/width"), root.findtext("size/height")))


def _shape(item: Element) -> Shape:
    corners = box_corners(*points([_number(item, f"bndbox/{side}") for side in _SIDES]).ravel())
    return Shape(_text(item, "name"), turned_box(corners, item.findtext("attributes/attribute[name='rotation']/value")))


def _text(item: Element, path: str) -> str:
    if not (text := item.findtext(path, "").strip()):
        raise ValueError(f"an object has no {path}")
    return text


def _number(item: Element, path: str) -> float:
    return float(_text(item, path).replace(",", "."))


def _add(parent: Element, **children: object) -> None:
    for tag, value in children.items():
        SubElement(parent, tag).text = str(value)
