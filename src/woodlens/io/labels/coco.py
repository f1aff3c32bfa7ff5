"""COCO: one JSON file of images, categories, and annotations with boxes, polygons or run-length masks."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from woodlens.core import Array, InputError, LabelledPicture, box_corners
from woodlens.io.images import MAX_PIXELS
from woodlens.io.labels.shapes import LabelEntry, RawLabels, Shape, declared_size, joined, malformed, points, turned_box
from woodlens.io.labels.tree import FileTree
from woodlens.io.masks import patches

JsonObject = dict[str, Any]

_CROWD_BOX = "boxes round a crowd of defects, dropped"


def entries(tree: FileTree) -> Iterator[LabelEntry]:
    for file, document in tree.documents.items():
        if "images" in document and "annotations" in document:
            with malformed(file, "a COCO data set"):
                yield from list(_entries(file, document))


def write(pictures: Sequence[LabelledPicture], kinds: Sequence[str], folder: Path) -> None:
    images: list[JsonObject] = []
    annotations: list[JsonObject] = []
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


def decode_rle(rle: dict[str, Any]) -> Array:
    """Decode a run-length mask. Its runs go down the columns, and start with background.

    >>> decode_rle({"size": [2, 2], "counts": [1, 2, 1]}).tolist()
    [[0, 1], [1, 0]]
    """
    height, width = map(int, rle["size"])
    runs = list(_unpacked(rle["counts"])) if isinstance(rle["counts"], str) else rle["counts"]
    if sum(runs) != height * width or height * width > MAX_PIXELS:
        raise ValueError("a run-length mask does not add up to its size")
    return np.repeat((np.arange(len(runs)) % 2).astype(np.uint8), runs).reshape(width, height).T


def _entries(file: Path, document: JsonObject) -> Iterator[LabelEntry]:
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
    info = document.get("info")
    from_label_studio = isinstance(info, dict) and str(info.get("contributor")).startswith("Label Studio")
    for number, image in zip(ids, document["images"], strict=True):
        read = partial(_read, file, image, by_image[number], names, from_label_studio=from_label_studio)
        yield LabelEntry(file, str(image["file_name"]), read, detected)


def _read(
    file: Path, image: JsonObject, annotations: list[JsonObject], names: dict[str, str], *, from_label_studio: bool
) -> RawLabels:
    with malformed(source := f"{file}, {image['file_name']}", "a COCO annotation"):
        if unknown := {str(annotation["category_id"]) for annotation in annotations} - names.keys():
            raise ValueError(f"category {min(unknown)} is not among the categories")
        size = declared_size(image.get("width"), image.get("height"))
        shapes, remarks = [], []
        for annotation in annotations:
            kind, parts = names[str(annotation["category_id"])], _parts(annotation.get("segmentation"))
            is_crowd = annotation.get("iscrowd") in (1, "1")
            if is_crowd and not parts:
                remarks.append(_CROWD_BOX)
                continue
            # A crowd is several defects, and any other annotation is one however many parts it has.
            for outline in parts if is_crowd and len(parts) > 1 else [_outline(annotation, parts)]:
                # Label Studio shows a photo upright, but multiplies a polygon's shares by the stored size.
                if from_label_studio and parts and size:
                    shapes.append(Shape(kind, outline / size, relative=True))
                else:
                    shapes.append(Shape(kind, outline))
        if remarks and not shapes:
            raise InputError(source, "its defects have only a box round their crowd: mark each, or set iscrowd to 0")
        group = image.get("group", image.get("board"))
        return RawLabels(shapes, size, from_label_studio, group=None if group is None else str(group), remarks=remarks)


def _outline(annotation: JsonObject, parts: list[Array]) -> Array:
    """The shape comes from the segmentation, and the extent from the box, which is what COCO's scores use."""
    shape = joined(parts) if parts else points([])
    if not annotation.get("bbox"):
        return shape
    corner, size = points(annotation["bbox"])
    if len(shape) < 3 or not np.ptp(shape, axis=0).all():
        attributes = annotation.get("attributes")
        rotation = attributes.get("rotation") if isinstance(attributes, dict) else 0
        return turned_box(box_corners(*corner, *(corner + size)), rotation)
    return corner + (shape - shape.min(axis=0)) * (size / np.ptp(shape, axis=0)) if (size > 0).all() else shape


def _parts(segmentation: Any) -> list[Array]:
    """The outline of each polygon, or of each patch of a run-length mask."""
    if not segmentation:
        return []
    if isinstance(segmentation, dict):
        # Its rows in memory are the picture's columns, and tracing those is far quicker than copying it.
        return [outline[:, ::-1].copy() for _, outline, _ in patches(decode_rle(segmentation).T)]
    is_one_polygon = not isinstance(segmentation[0], list) or all(len(part) == 2 for part in segmentation)
    return [points(part) for part in ([segmentation] if is_one_polygon else segmentation) if part]


def _unpacked(text: str) -> Iterator[int]:
    """Each character holds five bits, lowest first. From the fourth on, a run is relative to the last but one."""
    runs: list[int] = []
    value = shift = 0
    for code in (ord(character) - 48 for character in text):
        value |= (code & 31) << shift
        shift += 5
        if not code & 32:
            value -= (1 << shift) if code & 16 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            yield runs[-1]
            value = shift = 0
