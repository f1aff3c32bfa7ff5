"""COCO: one JSON file of images, categories, and annotations with boxes, polygons or run-length masks."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from woodlens.core import Array, LabelledPicture, Region, box_corners
from woodlens.io.labels.masks import trace_patch
from woodlens.io.labels.records import Marks, Record, declared_size, malformed, points, turned_box
from woodlens.io.labels.rle import decode_rle
from woodlens.io.labels.tree import Tree

Entry = dict[str, Any]


def records(tree: Tree) -> Iterator[Record]:
    for file, document in tree.documents.items():
        if "images" in document and "annotations" in document:
            with malformed(file, "a COCO data set"):
                yield from list(_records(file, document))


def _records(file: Path, document: Entry) -> Iterator[Record]:
    # Ids are compared as text, since some tools quote them in one list and not in the other.
    names = {str(category["id"]): str(category["name"] or "") for category in document["categories"]}
    by_image = defaultdict(list)
    for annotation in document["annotations"]:
        by_image[str(annotation["image_id"])].append(annotation)
    ids = [str(image["id"]) for image in document["images"]]
    if len(set(ids)) < len(ids):
        raise ValueError("two images have the same id")
    if by_image and not by_image.keys() & set(ids):
        raise ValueError("no annotation's image_id is the id of an image")
    detected = bool(by_image) and all("score" in annotation for annotation in document["annotations"])
    for number, image in zip(ids, document["images"], strict=True):
        yield Record(file, str(image["file_name"]), partial(_marks, file, image, by_image[number], names), detected)


def _marks(file: Path, image: Entry, annotations: list[Entry], names: dict[str, str]) -> Marks:
    with malformed(f"{file}, {image['file_name']}", "a COCO annotation"):
        if strangers := {str(annotation["category_id"]) for annotation in annotations} - names.keys():
            raise ValueError(f"category {min(strangers)} is not among the categories")
        regions = [Region(names[str(each["category_id"])], _outline(each)) for each in annotations]
        group = image.get("group", image.get("board"))
        size = declared_size(image.get("width"), image.get("height"))
        return Marks(regions, size, group=None if group is None else str(group))


def _outline(annotation: Entry) -> Array:
    """The shape comes from the segmentation, and the extent from the box, which is what COCO's scores use."""
    shape = _shape(annotation.get("segmentation"))
    if not annotation.get("bbox"):
        return shape
    corner, size = points(annotation["bbox"])
    if len(shape) < 3 or not np.ptp(shape, axis=0).all():
        attributes = annotation.get("attributes")
        rotation = attributes.get("rotation") if isinstance(attributes, dict) else 0
        return turned_box(box_corners(*corner, *(corner + size)), rotation)
    return corner + (shape - shape.min(axis=0)) * (size / np.ptp(shape, axis=0)) if (size > 0).all() else shape


def _shape(segmentation: Any) -> Array:
    if isinstance(segmentation, dict):
        mask = decode_rle(segmentation)
        x, y, width, height = cv2.boundingRect(np.ascontiguousarray(mask))
        return trace_patch(mask[y : y + height, x : x + width]) + points([x, y]) if width else points([])
    parts = segmentation or [[]]
    if not isinstance(parts[0], list) or len(parts) == 1:
        return points(parts)
    return cv2.convexHull(np.concatenate([points(part) for part in parts])).reshape(-1, 2)


def write(pictures: Sequence[LabelledPicture], kinds: Sequence[str], folder: Path) -> None:
    images: list[Entry] = []
    annotations: list[Entry] = []
    for number, picture in enumerate(pictures, 1):
        width, height = picture.size
        images.append({"id": number, "file_name": f"images/{picture.name}", "width": width, "height": height})
        for region in picture.regions:
            x0, y0, x1, y1 = region.box
            annotations.append({
                "id": len(annotations) + 1, "image_id": number, "category_id": kinds.index(region.kind) + 1,
                "bbox": [round(value, 2) for value in (x0, y0, x1 - x0, y1 - y0)],
                "area": round(cv2.contourArea(region.outline), 2),
                "segmentation": [] if region.is_box else [region.outline.astype(float).round(2).ravel().tolist()],
                "iscrowd": 0,
            })  # fmt: skip
    categories = [{"id": number, "name": kind} for number, kind in enumerate(kinds, 1)]
    document = {"info": {}, "images": images, "annotations": annotations, "categories": categories}
    (folder / "annotations.json").write_text(json.dumps(document), encoding="utf-8")
