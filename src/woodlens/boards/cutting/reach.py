"""How far a piece of some quality can run from each starting point."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from woodlens.boards.cutting.allowances import Allowances
from woodlens.boards.grading.board_rules import BoardRule, BoardSize
from woodlens.boards.grading.defect_rules import DefectRule
from woodlens.boards.grading.grade import marks_of
from woodlens.boards.grading.marks import Mark
from woodlens.boards.grading.rule_file import GradeRules, Rules
from woodlens.core import UNKNOWN, VOID, Array, Board

STEPS_PER_MM = 10


def steps_down(millimetres: float) -> int:
    return math.floor(millimetres * STEPS_PER_MM + 1e-6)


def steps_up(millimetres: float) -> int:
    return -steps_down(-millimetres)


def reach(
    board: Board, rules: Rules, grade: GradeRules, allowances: Allowances, *, piece_mm: float, width_mm: float
) -> Array:
    """For each step along the board, the furthest end of a piece that starts there and meets `grade` on every face.

    A defect counts in full against every piece that comes within the margin of it. Whatever its grade, a piece holds
    nothing unknown, and passes a void only if `width_mm` of wood runs straight beside it.
    """
    length = steps_down(min(face.length_mm or 0 for face in board.faces) - allowances.trim_mm)
    furthest = np.full(max(length, 0), length)
    if length <= 0:
        return furthest
    barriers = [(steps_up(allowances.trim_mm), 0)]
    for face in board.faces:
        marks, whole = marks_of(face, rules), face.length_mm or 0
        hidden = face.hidden_mm
        voids, unknowns = _marks_of_kind(face, VOID), _marks_of_kind(face, UNKNOWN)
        if rules.always_ignores(UNKNOWN):
            unknowns = []
        if face.mirrored in ("along", "both"):
            marks, voids, unknowns = (
                [mark._replace(start=whole - mark.end, end=whole - mark.start) for mark in own]
                for own in (marks, voids, unknowns)
            )
            hidden = tuple((whole - end, whole - start) for start, end in hidden)
        barriers += [(steps_up(end), steps_down(start)) for start, end in hidden]
        # Where faces measure differently, a defect may lie that much further either way.
        margin = allowances.margin_mm + abs(whole - (board.length_mm or 0))
        piece = replace(face, length_mm=min(piece_mm, whole), defects=())
        barriers += _walk(unknowns, bool, margin)
        barriers += _walk(voids, partial(_leaves_too_little, face.width_mm or 0, width_mm), margin)
        for rule in grade.rules:
            if not isinstance(rule, BoardRule):
                barriers += _barriers(_anywhere_along(rule), marks, piece, margin)
            # A piece's length is the bill's to set, but it has its board's width, colour and grain.
            elif any(
                bound.is_broken
                for bound in rule.bounds(face)
                if not (isinstance(rule, BoardSize) and bound.name == "length")
            ):
                barriers.append((length, 0))
    for before, limit in barriers:
        if before > 0:
            last = min(before, length) - 1
            furthest[last] = min(furthest[last], limit)
    return np.minimum.accumulate(furthest[::-1])[::-1]


def _marks_of_kind(face: Board, kind: str) -> list[Mark]:
    """A face's defects of one kind, whatever the rules ignore."""
    return [
        Mark(number, kind, kind, *defect.along_mm, *defect.across_mm, defect.size_mm or 0)
        for number, defect in enumerate(face.defects)
        if defect.kind == kind and defect.along_mm and defect.across_mm
    ]


def _leaves_too_little(board_width_mm: float, width_mm: float, voids: list[Mark]) -> bool:
    """Whether no strip of this width passes all the voids."""
    widest = reached = 0.0
    for void in sorted(voids, key=lambda void: void.near):
        widest, reached = max(widest, void.near - reached), max(reached, void.far)
    return max(widest, board_width_mm - reached) < width_mm


def _anywhere_along(rule: DefectRule) -> DefectRule:
    """Any place on the board may become a piece's end or its middle, so a rule for either holds all along."""
    return rule.model_copy(update={"zone": None, "zone_mm": None}) if rule.zone in ("ends", "between_ends") else rule


def _barriers(rule: DefectRule, marks: list[Mark], piece: Board, margin_mm: float) -> Iterator[tuple[int, int]]:
    """Pairs of steps: a piece that starts before the first must end by the second."""
    marks, limit = sorted(rule.select(marks, piece), key=lambda mark: mark.start), rule.limit(piece)
    if rule.judges_each:
        for mark in marks:
            if rule.assess([mark], piece)[0] > limit:
                yield steps_up(mark.end + margin_mm), steps_down(mark.start - margin_mm)
        return
    yield from _walk(marks, lambda held: rule.assess(held, piece)[0] > limit, margin_mm)


def _walk(marks: list[Mark], is_too_much: Callable[[list[Mark]], bool], margin_mm: float) -> Iterator[tuple[int, int]]:
    """Barriers from walking along, taking marks on until they are too much, then leaving those that end first."""
    held: list[Mark] = []
    for mark in sorted(marks, key=lambda mark: mark.start):
        held.append(mark)
        while held and is_too_much(held):
            left_behind = min(held, key=lambda each: each.end)
            held.remove(left_behind)
            yield steps_up(left_behind.end + margin_mm), steps_down(mark.start - margin_mm)
