"""A board on its way into the history, as it comes back out, and the labels that people give it."""

import logging
import re
import time
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from woodlens.boards import outline_shares
from woodlens.core import Board, Picture, UsageError, resize
from woodlens.io import board_from_dict, encode_picture

NOT_INSPECTED = "not inspected"
# A grade that a reviewer chose has this in place of the rule file's name.
BY_HAND = "set by hand"
# Pixels a side. The JPEG format allows little more.
LONGEST_JPEG = 65_000
LONGEST_LABEL, LONGEST_NOTE = 100, 1000
_NO_SCALE = "no scale was given"

Document = dict[str, Any]


@dataclass(frozen=True)
class Labels:
    lot: str = ""
    species: str = ""
    # The nominal size, as the mill writes it.
    size: str = ""

    def __post_init__(self) -> None:
        for name, text in vars(self).items():
            object.__setattr__(self, name, normalise_label(name, text))


@dataclass(frozen=True)
class Entry:
    """A graded board, or the `problem` that kept one from being inspected."""

    source: str
    board: Board | None
    problem: str | None = None
    # A JPEG for each face.
    pictures: tuple[bytes, ...] = field(default=(), repr=False)
    scanned_at: float = field(default_factory=time.time)
    # A key for each file that it came from. An entry whose keys are in the history is not stored again.
    keys: tuple[str, ...] = ()
    # Keys under which an earlier try at this board may have failed. The entry then takes that record's place.
    retries: tuple[str, ...] = ()
    # For each file, keys that it also had before it was renamed or touched.
    aliases: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def of(cls, board: Board) -> Self:
        pictures = tuple(as_jpeg(face.picture) for face in board.faces if face.picture is not None)
        return cls(board.source, board, pictures=pictures)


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
    # 0 until someone reviews or corrects it.
    revision: int
    confirmed: bool
    # It stays on record, but is in no report or export.
    void: bool

    @property
    def remark(self) -> str:
        """Why it has no grade, or why a person should look at it."""
        return self.problem or (_NO_SCALE if self.grade is None else self.review or "")

    @property
    def grade_text(self) -> str:
        return grade_text(self.grade, provisional=self.provisional, problem=self.problem)


@dataclass(frozen=True)
class BoardRecord:
    summary: Summary
    # The result as last reviewed. It is None for a board that was not inspected.
    document: Document | None

    @property
    def board(self) -> Board | None:
        return None if self.document is None else board_from_dict(self.document)

    def to_dict(self) -> Document:
        """What `history --json`, the API and MQTT give."""
        summary = self.summary
        own = ("number", "line", "source", "lot", "species", "size", "problem", "revision", "confirmed", "void")
        # The defects are null and not an empty list, so that no reader takes the board for a clear one.
        unseen = dict.fromkeys(("length_mm", "width_mm", "defects", "grade", "cuts"))
        return {
            **{name: getattr(summary, name) for name in own},
            "time": summary.time.isoformat(timespec="milliseconds"),
            "inspected": self.document is not None,
            **(self.document or unseen),
        }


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
            entry["outline"] = outline_shares(defect, face).round(5).tolist()
    return document


def local_time(time_ms: int) -> datetime:
    return datetime.fromtimestamp(time_ms / 1000).astimezone()


def grade_text(grade: str | None, *, provisional: bool, problem: str | None = None) -> str:
    """How a grade is written wherever it is shown."""
    if problem or grade is None:
        return NOT_INSPECTED if problem else "ungraded"
    return f"{grade} (provisional)" if provisional else grade


def storable(text: str) -> str:
    """Text without what a database refuses: NUL, and the stray bytes of a file name in another encoding."""
    return text.encode(errors="replace").decode().replace("\0", "?")


def normalise_label(name: str, text: str) -> str:
    """One spelling for each label, so that a search finds it.

    >>> normalise_label("size", " 100 X 25,5*3000 mm"), normalise_label("lot", "week  12 ")
    ('100x25.5x3000', 'week 12')
    """
    text = " ".join(storable(text).split())
    if len(text) > LONGEST_LABEL:
        raise UsageError(f"the {name} has {len(text):,} characters: use at most {LONGEST_LABEL}")
    if name == "size" and re.fullmatch(r"[\d.,]+( ?[x*\u00d7] ?[\d.,]+)*( ?mm)?", text, re.IGNORECASE):
        return "x".join(re.findall(r"[\d.]+", text.replace(",", ".")))
    return text
