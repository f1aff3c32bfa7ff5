"""LabelMe: a JSON file a picture, with rectangles, polygons, circles and lines."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from woodlens.core import LabelledPicture, Region
from woodlens.io.files import replacing
from woodlens.io.labels.records import Marks, Record, declared_size, malformed, points
from woodlens.io.labels.tree import Tree

# A crack drawn as a line has no width of its own.
LINE_WIDTH_PX = 3.0


def records(tree: Tree) -> Iterator[Record]:
    for file, document in tree.documents.items():
        if "shapes" in document or (not document and tree.has_stem(file.name)):
            written = str(document.get("imagePath") or file.name)
            # Files get renamed with their pictures, and the name inside is then stale.
            is_stale = tree.has_stem(file.name) and file.stem.casefold() != PureWindowsPath(written).stem.casefold()
            yield Record(file, file.name if is_stale else written, partial(_marks, file, document))


def _marks(file: Path, document: dict[str, Any]) -> Marks:
    with malformed(file, "LabelMe"):
        size = declared_size(document.get("imageWidth"), document.get("imageHeight"))
        return Marks([_region(shape) for shape in document.get("shapes", [])], size)


def _region(shape: dict[str, Any]) -> Region:
    kind, outline = str(shape["label"] or ""), points(shape["points"])
    match shape.get("shape_type"):
        case "rectangle" | "mask":
            return Region.from_box(kind, *outline.min(axis=0), *outline.max(axis=0))
        case "circle":
            radius = np.linalg.norm(outline[1] - outline[0])
            return Region.from_box(kind, *(outline[0] - radius), *(outline[0] + radius))
        case "line" | "linestrip":
            run = outline[-1] - outline[0]
            sideways = run[::-1] * points([-1, 1]) * (LINE_WIDTH_PX / 2 / max(float(np.linalg.norm(run)), 1e-6))
            return Region(kind, np.concatenate([outline + sideways, outline[::-1] - sideways]))
    return Region(kind, outline)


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
