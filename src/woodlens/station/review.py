"""A person's corrections to a board. They are judged by the board's own rules, and the original stays on record."""

from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, Field, FiniteFloat

from woodlens.boards import Rules, grade_board, judge
from woodlens.core import VOCABULARY, Board, Defect, Reason, UsageError, WoodlensError
from woodlens.io import board_from_dict
from woodlens.station.records import BY_HAND, LONGEST_NOTE, BoardRecord, Document, document_of, faces_of
from woodlens.station.setup import rules_of, saw_of
from woodlens.station.store import Store
from woodlens.station.store.bills import open_to_board, pieces_by_part
from woodlens.station.store.revisions import BoardDetails, add_revision, details_of
from woodlens.station.store.search import LARGEST_NUMBER


class ConflictError(WoodlensError):
    """Someone else reviewed the board first."""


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
    confirmed: bool | None = Field(
        default=None,
        description="Every defect is marked, so that a detector may learn from it. Left out, a confirmed board stays "
        "so unless its defects are changed.",
    )
    note: str = Field(default="", max_length=LONGEST_NOTE)


def known_kinds(details: BoardDetails) -> list[str]:
    return list(dict.fromkeys([*details.provenance["model"]["kinds"], *VOCABULARY]))


def review_board(store: Store, number: int, review: Review, *, author: str = "") -> BoardRecord:
    with store.writing() as connection:
        details = details_of(connection, number)
        before = details.record
        board = _reviewable(details, review)
        corrected = board
        if review.faces is not None:
            corrected = _corrected(board, review.faces, details)
        is_changed = any(
            set(new.defects) != set(old.defects) for new, old in zip(corrected.faces, board.faces, strict=True)
        )
        if is_changed:
            corrected = _planned_again(corrected, details, open_to_board(connection, number))
        chosen = review.grade if "grade" in review.model_fields_set else override_of(board)
        document = regraded(corrected, rules_of(details.provenance), chosen, before.document or {})
        confirmed = before.summary.confirmed and not is_changed if review.confirmed is None else review.confirmed
        after = BoardRecord(replace(before.summary, confirmed=confirmed), document)
        add_revision(connection, before, after, author=author, note=review.note)
        return details_of(connection, number).record


def override_of(board: Board) -> str | None:
    return board.grade.name if board.grade and board.grade.rules == BY_HAND else None


def regraded(board: Board, rules: Rules, override: str | None, before: Document) -> Document:
    """The result of a corrected board. `before` is its last one, which has the outlines of its defects."""
    grade = grade_board(board, rules)
    if override is not None and grade is not None:
        if override not in rules.grade_names:
            raise UsageError(f'the grade is "{override}": choose from {", ".join(rules.grade_names)}')
        better = rules.grade_names[: rules.grade_names.index(override)]
        reasons = tuple(Reason(name, "review", 0, 0, "", f"the grade was {BY_HAND}") for name in better[-1:])
        # It stays provisional: a reviewer sees no more of the board than the camera did.
        grade = replace(grade, name=override, reasons=reasons, rules=BY_HAND)
    document = document_of(replace(board, grade=grade))
    _keep_outlines(document, before)
    return document


def _reviewable(details: BoardDetails, review: Review) -> Board:
    board, summary = details.record.board, details.record.summary
    name = f"board {summary.number}"
    if board is None:
        raise UsageError(f"{name} was not inspected, so there is nothing to correct: scan it again")
    if board.length_mm is None:
        raise UsageError(f"{name} has no scale: inspect it again with its width")
    if summary.void:
        raise UsageError(f"{name} is void: restore it first")
    if review.confirmed and not details.picture_count:
        raise UsageError(f"{name} cannot be confirmed, because its picture was deleted")
    # A change of its labels in the meantime does no harm.
    last_review = max(each.revision for each in details.revisions if not each.changes)
    if not last_review <= review.revision <= summary.revision:
        raise ConflictError(f"someone else has just reviewed {name}: reload it, and see their changes")
    return board


def _corrected(board: Board, marked: list[list[MarkedDefect]], details: BoardDetails) -> Board:
    if len(marked) != len(board.faces):
        raise UsageError(f"the board has {len(board.faces)} faces: give a list of defects for each")
    kinds = known_kinds(details)
    first, *others = (
        replace(face, defects=tuple(sorted((_defect(mark, face, kinds) for mark in own), key=_middle)))
        for face, own in zip(board.faces, marked, strict=True)
    )
    return replace(first, other_faces=tuple(others))


def _planned_again(board: Board, details: BoardDetails, still_open: dict[str, int]) -> Board:
    """The saw has cut the first plan, so the new one has no more of a limited part, nor more than the bill needs."""
    if (saw := saw_of(details.provenance)) is None:
        return board
    first = pieces_by_part(board_from_dict(details.revisions[0].document or {}).cuts)
    saw.remaining = {part: min(first[part], still_open.get(part, first[part])) for part in saw.remaining}
    return replace(judge(board, None, saw), notes=board.notes)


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
