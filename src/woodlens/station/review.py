"""A person's corrections to a board. They are judged by the board's own rules, and the original stays on record."""

from collections import Counter
from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, Field, FiniteFloat

from woodlens.boards import grade_board, judge
from woodlens.core import VOCABULARY, Board, Defect, Reason, UsageError
from woodlens.io import board_from_dict
from woodlens.station.records import BY_HAND, BoardRecord, Document, document_of, faces_of
from woodlens.station.setup import rules_of, saw_of
from woodlens.station.store import Store
from woodlens.station.store.search import LARGEST_NUMBER, BoardDetails, read_details
from woodlens.station.store.writing import add_revision


class MarkedDefect(BaseModel):
    kind: str
    along_mm: tuple[FiniteFloat, FiniteFloat]
    across_mm: tuple[FiniteFloat, FiniteFloat]


class Review(BaseModel, extra="forbid"):
    revision: int = Field(ge=0, lt=LARGEST_NUMBER, description="The revision that was looked at.")
    faces: list[Annotated[list[MarkedDefect], Field(max_length=2000)]] | None = Field(
        default=None, description="All the defects of each face. Left out, they stay as they are."
    )
    grade: str | None = Field(
        default=None,
        description="A grade in place of the rules' own. Null gives theirs back; left out, an override stays.",
    )
    confirmed: bool = Field(default=False, description="Every defect is marked, so that a detector may learn from it.")
    note: str = Field(default="", max_length=1000)


def known_kinds(details: BoardDetails) -> list[str]:
    return list(dict.fromkeys([*details.provenance["model"]["kinds"], *VOCABULARY]))


def review_board(store: Store, number: int, review: Review, *, author: str = "") -> BoardRecord:
    details = read_details(store, number)
    board, before = details.record.board, details.record.document
    if board is None or before is None:
        raise UsageError(f"board {number} was not inspected, so there is nothing to correct: scan it again")
    if board.length_mm is None:
        raise UsageError(f"board {number} has no scale: inspect it again with its width")
    if review.faces is not None:
        board = _corrected(board, review.faces, details)
    rules = rules_of(details.provenance)
    chosen = review.grade
    if "grade" not in review.model_fields_set and board.grade and board.grade.rules == BY_HAND:
        chosen = board.grade.name
    grade = grade_board(board, rules)
    if chosen is not None and grade is not None:
        if chosen not in rules.grade_names:
            raise UsageError(f'the grade is "{chosen}": choose from {", ".join(rules.grade_names)}')
        better = rules.grade_names[: rules.grade_names.index(chosen)]
        reasons = tuple(Reason(name, "review", 0, 0, "", f"the grade was {BY_HAND}") for name in better[-1:])
        # It stays provisional: a reviewer sees no more of the board than the camera did.
        grade = replace(grade, name=chosen, reasons=reasons, rules=BY_HAND)
    board = replace(board, grade=grade)
    document = document_of(board)
    _keep_outlines(document, before)
    add_revision(
        store, number, document, based_on=review.revision, confirmed=review.confirmed, author=author, note=review.note
    )
    return read_details(store, number).record


def _corrected(board: Board, marked: list[list[MarkedDefect]], details: BoardDetails) -> Board:
    if len(marked) != len(board.faces):
        raise UsageError(f"the board has {len(board.faces)} faces: give a list of defects for each")
    kinds = known_kinds(details)
    first, *others = (
        replace(face, defects=tuple(sorted((_defect(mark, face, kinds) for mark in own), key=_middle)))
        for face, own in zip(board.faces, marked, strict=True)
    )
    corrected = replace(first, other_faces=tuple(others))
    saw = saw_of(details.provenance)
    if saw is None or all(
        set(new.defects) == set(old.defects) for new, old in zip(corrected.faces, board.faces, strict=True)
    ):
        return corrected
    # Of a part with a quantity, the new plan cuts at most as many as the first did, so the bill is never exceeded.
    plan = board_from_dict(details.revisions[0].document).cuts
    taken = Counter(piece.part for piece in (plan.pieces if plan else ()))
    saw.remaining = {part: taken[part] for part in saw.remaining}
    return judge(corrected, None, saw)


def _middle(defect: Defect) -> float:
    return sum(defect.along_mm or ())


def _defect(mark: MarkedDefect, face: Board, kinds: list[str]) -> Defect:
    if mark.kind not in kinds:
        raise UsageError(f'"{mark.kind}" is not a kind of defect: choose from {", ".join(kinds)}')
    for found in face.defects:
        if (found.along_mm, found.across_mm) == (mark.along_mm, mark.across_mm):
            return found if found.kind == mark.kind else replace(found, kind=mark.kind, score=1.0, size_mm=None)
    spans = []
    for span, extent in ((mark.along_mm, face.length_mm or 0), (mark.across_mm, face.width_mm or 0)):
        start, end = round(max(span[0], 0), 1), round(min(span[1], extent), 1)
        if start >= end:
            raise UsageError(f"a {mark.kind} from {span[0]:g} to {span[1]:g} mm is not on a side of {extent:g} mm")
        spans.append((start, end))
    return Defect(mark.kind, spans[0], spans[1])


def _keep_outlines(document: Document, before: Document) -> None:
    """A defect that was not moved keeps the shape that the detector traced."""

    def place(defect: Document) -> tuple[float, ...]:
        return (*defect["along_mm"], *defect["across_mm"])

    for face, earlier in zip(faces_of(document), faces_of(before), strict=True):
        outlines = {place(defect): defect["outline"] for defect in earlier["defects"]}
        for defect in face["defects"]:
            defect["outline"] = outlines.get(place(defect), defect["outline"])
