"""LabelMe: a JSON file for each picture, with rectangles, polygons, circles and lines."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from woodlens.core import Array, LabelledPicture, box_corners
from woodlens.io.files import replacing
from woodlens.io.labels.shapes import LabelEntry, RawLabels, Shape, box_around, declared_size, joined, malformed, points
from woodlens.io.labels.tree import FileTree

# A crack drawn as a line has no width of its own.
LINE_WIDTH_PX = 3.0


def entries(tree: FileTree) -> Iterator[LabelEntry]:
    for file, document in tree.documents.items():
        if "shapes" in document or (not document and tree.has_stem(file.name)):
            written = str(document.get("imagePath") or file.name)
            # Files get renamed with their pictures, and the name inside is then stale.
            is_stale = tree.has_stem(file.name) and file.stem.casefold() != PureWindowsPath(written).stem.casefold()
            yield LabelEntry(file, file.name if is_stale else written, partial(_read, file, document))


def write(pictures: Sequence[LabelledPicture], kinds: Sequence[str], folder: Path) -> None:
    for picture in pictures:
        shapes: list[dict[str, Any]] = [
            {
                "label": region.kind,
                "points": np.round(np.reshape(region.box, (2, 2)) if region.is_box else region.outline.tolist(), 2),
                "shape_type": "rectangle" if region.is_box else "polygon",
                "group_id": None,
                "flags": {},
            }
            for region in picture.regions
        ]
        document = {"version": "5.0.0", "flags": {}, "shapes": shapes, "imagePath": Path(picture.name).name}
        sizes = {"imageData": None, "imageWidth": picture.size[0], "imageHeight": picture.size[1]}
        with replacing((folder / "images" / picture.name).with_suffix(".json")) as file:
            file.write_text(json.dumps(document | sizes, default=np.ndarray.tolist, indent=1), encoding="utf-8")


def _read(file: Path, document: dict[str, Any]) -> RawLabels:
    with malformed(file, "LabelMe"):
        size = declared_size(document.get("imageWidth"), document.get("imageHeight"))
        # Shapes with the same label and group_id are the parts of one defect.
        groups = defaultdict(list)
        for number, shape in enumerate(document.get("shapes", [])):
            group = shape.get("group_id")
            groups[str(shape["label"] or ""), number if group in (None, "") else str(group)].append(_outline(shape))
        return RawLabels([Shape(kind, joined(parts)) for (kind, _), parts in groups.items()], size)


def _outline(shape: dict[str, Any]) -> Array:
    outline = points(shape["points"])
    match shape.get("shape_type"):
        case "rectangle" | "mask":
            return box_around(outline)
        case "circle":
            radius = np.linalg.norm(outline[1] - outline[0])
            return box_corners(*(outline[0] - radius), *(outline[0] + radius))
        case "line" | "linestrip":
            run = outline[-1] - outline[0]
            sideways = run[::-1] * points([-1, 1]) * (LINE_WIDTH_PX / 2 / max(float(np.linalg.norm(run)), 1e-6))
            return np.concatenate([outline + sideways, outline[::-1] - sideways])
    return outline
