"""Stored boards as a CSV table, and confirmed ones as a data set for `train detector`."""

from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from pathlib import Path

import cv2
import numpy as np

from woodlens.boards import WORKING_SCALE
from woodlens.core import UNKNOWN, Array, LabelledPicture, Region, UsageError, count_kinds, ordered_map
from woodlens.io import PathLike, coco, csv_writer, refuse_used_folder, write_picture
from woodlens.station.records import LONGEST_JPEG, Document, Summary, faces_of
from woodlens.station.store.database import Store
from woodlens.station.store.search import Search, find_records, read_jpeg

# The pixels are square, so that the data set can be mixed with others and labelling tools show it true.
DATASET_SCALE = WORKING_SCALE.x_mm
TRAIN_OPTIONS = f"--scale {DATASET_SCALE} --along y"

_MOST_NAMED = 20
_COLUMNS = [field.name for field in fields(Summary)]


def write_csv(path: PathLike, summaries: Iterable[Summary]) -> None:
    """One row a board."""
    with csv_writer(path, _COLUMNS) as write_row:
        for summary in summaries:
            cells = vars(summary) | {"time": f"{summary.time:%Y-%m-%d %H:%M:%S}"}
            write_row((cells | ({"grade": summary.grade_text} if summary.problem else {})).values())


def write_dataset(store: Store, search: Search, folder: Path) -> str:
    """Write the confirmed boards among a selection as a COCO data set, and return a summary of it."""
    refuse_used_folder(folder, Path(store.name))
    unnamed: list[int] = []

    def named_faces() -> Iterator[tuple[int, int, Document]]:
        for record in find_records(store, replace(search, status="confirmed")):
            number, faces = record.summary.number, faces_of(record.document or {})
            # An unknown defect would be learnt as a class of unrelated things, or without its label as clear wood.
            if any(defect["kind"] == UNKNOWN for face in faces for defect in face["defects"]):
                unnamed.append(number)
            else:
                yield from ((number, index, face) for index, face in enumerate(faces))

    pictures = list(ordered_map(lambda face: _write_face(store, *face, folder), named_faces()))
    listed = ", ".join(map(str, unnamed[:_MOST_NAMED])) + (" and more" if len(unnamed) > _MOST_NAMED else "")
    left_out = f"an unknown defect is still to be named or deleted in review, on board {listed}"
    if not pictures:
        raise UsageError(left_out if unnamed else "no board of this selection is confirmed: review some in the web app")
    coco.write(pictures, sorted(count_kinds(pictures)), folder)
    message = f"Confirmed boards in the data set: {len({picture.group for picture in pictures}):,}."
    message += f" Left out: {len(unnamed):,}, since {left_out}." if unnamed else ""
    how = f"woodlens train detector THIS_FOLDER {TRAIN_OPTIONS} --out mine.woodlens"
    (folder / "README.md").write_text(f"{message}\n\n{how}\n", encoding="utf-8")
    return message


def _write_face(store: Store, number: int, index: int, face: Document, folder: Path) -> LabelledPicture:
    stored = cv2.imdecode(np.frombuffer(read_jpeg(store, number, index), np.uint8), cv2.IMREAD_COLOR_RGB)
    size = (round(face["width_mm"] / DATASET_SCALE), round(face["length_mm"] / DATASET_SCALE))
    # A folder a board keeps its faces on one side of every split.
    board = f"board-{number}"
    name = f"{board}/{board}-face-{index + 1}.{'jpg' if max(size) <= LONGEST_JPEG else 'png'}"
    write_picture(folder / "images" / name, cv2.resize(np.asarray(stored), size))
    regions = tuple(Region(defect["kind"], _outline(defect)) for defect in face["defects"])
    return LabelledPicture(folder / "images" / name, name, size, regions, board)


def _outline(defect: Document) -> Array:
    """The traced shape, stretched to the box that was measured and confirmed."""
    shape = np.array(defect["outline"])[:, ::-1]
    first, last = np.array([defect["across_mm"], defect["along_mm"]]).T / DATASET_SCALE
    shares = (shape - shape.min(axis=0)) / np.maximum(np.ptp(shape, axis=0), 1e-9)
    return (first + shares * (last - first)).astype(np.float32)
