"""Boards as CSV, as a list for a saw, and as a COCO data set."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from woodlens.core import VOID, Board, Defect
from woodlens.io.files import PathLike, replacing, short_names
from woodlens.io.tables import csv_writer

BoardWriter = Callable[[Board], None]

_BOARD_COLUMNS = ("source", "length_mm", "width_mm", "complete", "grade", "provisional", "review")
_NUMBER = "number_in_picture"
_DEFECT_COLUMNS = (
    "kind", "score", "size_mm", "along_from_mm", "along_to_mm", "across_from_mm", "across_to_mm",
    "x0_px", "y0_px", "x1_px", "y1_px",
)  # fmt: skip


@contextmanager
def defects_csv(path: PathLike) -> Iterator[BoardWriter]:
    """Write one row for each defect. A face without any has one row, with the defect's columns empty."""
    with csv_writer(path, (*_BOARD_COLUMNS, *_DEFECT_COLUMNS, _NUMBER)) as write_row:

        def write(board: Board) -> None:
            given = board.grade
            grade = (given.name, given.provisional, "; ".join(given.review)) if given else (None, None, None)
            for face in board.faces:
                about = (face.source, face.length_mm, face.width_mm, face.complete)
                for cells in [_defect_cells(defect) for defect in face.defects] or [[None] * len(_DEFECT_COLUMNS)]:
                    write_row([*about, *grade, *cells, face.number_in_picture])

        yield write


def _defect_cells(defect: Defect) -> list[Any]:
    spans = [*(defect.along_mm or [None] * 2), *(defect.across_mm or [None] * 2), *(defect.box_px or [None] * 4)]
    return [defect.kind, defect.score, defect.size_mm, *spans]


@contextmanager
def saw_csv(path: PathLike) -> Iterator[BoardWriter]:
    """Write one row for each piece, in the order that a saw meets them."""
    columns = ("source", "piece", "part", "start_mm", "end_mm", "length_mm", "value", _NUMBER)
    with csv_writer(path, columns) as write_row:

        def write(board: Board) -> None:
            for number, piece in enumerate(board.cuts.pieces if board.cuts else (), 1):
                place = (piece.start_mm, piece.end_mm, round(piece.end_mm - piece.start_mm, 1))
                write_row([board.source, number, piece.part, *place, piece.value, board.number_in_picture])

        yield write


@contextmanager
def coco_json(path: PathLike, kinds: Sequence[str]) -> Iterator[BoardWriter]:
    """Write the defects in each source's pixels. File names are relative to the folder that all the sources share."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    numbers = {kind: number for number, kind in enumerate(kinds, 1)}

    def write(board: Board) -> None:
        for face in board.faces:
            width, height = face.size_px or (0, 0)
            # The boards of one picture share its entry.
            if face.number_in_picture == 1 or not images or images[-1]["file_name"] != face.source:
                images.append({"id": len(images) + 1, "file_name": face.source, "width": width, "height": height})
            for defect in (defect for defect in face.defects if defect.kind != VOID):
                # A model reports `unknown` without having it among its classes.
                category = numbers.setdefault(defect.kind, len(numbers) + 1)
                ids = {"id": len(annotations) + 1, "image_id": len(images), "category_id": category}
                annotations.append(ids | _annotation(defect) | {_NUMBER: face.number_in_picture})

    # The file is opened first, so that a path that cannot be written fails before the work starts.
    with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
        yield write
        places = [Path(image["file_name"]).absolute() for image in images]
        for image, name in zip(images, short_names(places), strict=True):
            image["file_name"] = name.as_posix()
        categories = [{"id": number, "name": kind} for kind, number in numbers.items()]
        info = {"description": "Defects found by woodlens"}
        file.write(json.dumps({"info": info, "images": images, "annotations": annotations, "categories": categories}))


def _annotation(defect: Defect) -> dict[str, Any]:
    x0, y0, x1, y1 = defect.box_px or (0, 0, 0, 0)
    points = defect.outline_px
    twice_area = sum(a[0] * b[1] - a[1] * b[0] for a, b in zip(points, points[1:] + points[:1], strict=True))
    return {
        "bbox": [x0, y0, round(x1 - x0, 1), round(y1 - y0, 1)],
        "area": round(abs(twice_area) / 2, 1),
        "segmentation": [[coordinate for point in points for coordinate in point]],
        "iscrowd": 0,
        "score": defect.score,
    }
