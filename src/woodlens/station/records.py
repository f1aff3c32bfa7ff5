"""A board on its way into the history, and as it comes back out."""

import logging
import time
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

import numpy as np

from woodlens.core import Board, Picture, resize
from woodlens.io import board_from_dict, encode_picture
from woodlens.station.labels import storable

NOT_INSPECTED = "not inspected"
# Of a grade that a reviewer chose, in place of the rule file's name.
BY_HAND = "set by hand"
LONGEST_JPEG = 65_000

Document = dict[str, Any]


@dataclass(frozen=True)
class Entry:
    """A graded board, or the `problem` that kept one from being inspected."""

    source: str
    board: Board | None
    problem: str | None = None
    # A JPEG for each face.
    pictures: tuple[bytes, ...] = field(default=(), repr=False)
    scanned_at: float = field(default_factory=time.time)
    # One for each file that it came from. An entry whose keys are in the history is not stored again.
    keys: tuple[str, ...] = ()
    # Keys under which an earlier try at this board may have failed. The entry then takes that record's place.
    retries: tuple[str, ...] = ()
    # For each file, keys that it also had before it was renamed or touched.
    aliases: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def of(cls, board: Board, **fields: Any) -> Self:
        pictures = tuple(as_jpeg(face.picture) for face in board.faces if face.picture is not None)
        return cls(board.source, board, pictures=pictures, **fields)


def log_fault(source: str, error: Exception) -> str:
    """Log an unexpected error with its traceback, and return the `problem` to store in place of the board."""
    logging.getLogger("woodlens.line").error("%s: a fault in woodlens", source, exc_info=error)
    return f"a fault in woodlens ({type(error).__name__}: {error}): please report it"


def as_jpeg(picture: Picture) -> bytes:
    rows, columns = picture.shape[:2]
    if max(rows, columns) > LONGEST_JPEG:
        picture = resize(picture, min(columns, LONGEST_JPEG), min(rows, LONGEST_JPEG))
    return encode_picture(picture, ".jpg")


def faces_of(document: Document) -> list[Document]:
    return [document, *document["other_faces"]]


def document_of(board: Board) -> Document:
    """The keys of `inspect --json`, and each defect's `outline` as shares of its face's length and width."""
    document = board.to_dict()
    for face, written in zip(board.faces, faces_of(document), strict=True):
        written["source"] = storable(face.source)
        for defect, entry in zip(face.defects, written["defects"], strict=True):
            if face.picture is not None and defect.outline_in_picture is not None:
                points = defect.outline_in_picture[:, ::-1] / face.picture.shape[:2]
            else:
                (start, end), (near, far) = defect.along_mm or (0, 0), defect.across_mm or (0, 0)
                points = np.array([(start, near), (end, near), (end, far), (start, far)])
                points = points / (face.length_mm or 1, face.width_mm or 1)
            entry["outline"] = points.round(5).tolist()
    return document


def local_time(time_ms: int) -> datetime:
    return datetime.fromtimestamp(time_ms / 1000).astimezone()


def grade_text(grade: str | None, *, provisional: bool, problem: str | None = None) -> str:
    """How a grade is written wherever it is shown."""
    if problem or grade is None:
        return NOT_INSPECTED if problem else "ungraded"
    return f"{grade} (provisional)" if provisional else grade


@dataclass(frozen=True)
class Summary:
    """A row of a search."""

    number: int
    time: datetime
    line: str
    source: str
    lot: str
    species: str
    size: str
    # Why it was not inspected. The fields below are then empty.
    problem: str | None
    length_mm: float | None
    width_mm: float | None
    defect_count: int | None
    grade: str | None
    provisional: bool
    # What kept it out of the next better grade.
    downgrade: str | None
    # Why a person should look at it, until one confirms it.
    review: str | None
    value: float | None
    waste_mm: float | None
    # 0 until someone reviews it.
    revision: int
    confirmed: bool

    @property
    def grade_text(self) -> str:
        return grade_text(self.grade, provisional=self.provisional, problem=self.problem)


@dataclass(frozen=True)
class Record:
    summary: Summary
    # As last reviewed. None for a board that was not inspected.
    document: Document | None

    @property
    def board(self) -> Board | None:
        return None if self.document is None else board_from_dict(self.document)

    def to_dict(self) -> Document:
        """What `history --json`, the API and MQTT give."""
        summary = self.summary
        own = ("number", "line", "source", "lot", "species", "size", "problem", "revision", "confirmed")
        # No list of defects, so that nothing can take the board for a clear one.
        unseen = dict.fromkeys(("length_mm", "width_mm", "defects", "grade", "cuts"))
        return {
            **{name: getattr(summary, name) for name in own},
            "time": summary.time.isoformat(timespec="milliseconds"),
            "inspected": self.document is not None,
            **(self.document or unseen),
        }
