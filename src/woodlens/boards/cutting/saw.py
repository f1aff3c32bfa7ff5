"""A saw working through a cut bill, board after board."""

import math
from collections.abc import Iterable, Sequence

from woodlens.boards.cutting.allowances import KERF_MM, MARGIN_MM, TRIM_MM, Allowances
from woodlens.boards.cutting.bill import CLEAR, Part, parts_of
from woodlens.boards.cutting.optimiser import Option, best_cuts
from woodlens.boards.cutting.reach import STEPS_PER_MM, reach, steps_down, steps_up
from woodlens.boards.grading.defect_rules import Share
from woodlens.boards.grading.grade import not_assessed
from woodlens.boards.grading.rule_file import DEFAULT_RULES, GradeRules, Rules, load_rules
from woodlens.core import VOID, Board, CutPlan, Piece, UsageError
from woodlens.io import PathLike

# A board that measures this much under a part's width is still taken to be of that width.
WIDTH_TOLERANCE_MM = 2.0


class Saw:
    """Plans each board for the highest value, and counts the bill's quantities down in `remaining`.

    >>> saw = Saw([Part("stile", length_mm=900, value=9, quantity=3)])
    >>> board = Board("17", length_mm=2400, width_mm=145)
    >>> saw.cut(board).value, saw.cut(board).value, saw.remaining
    (18.0, 9.0, {'stile': 0})

    Args:
        bill: A cut bill's file, or its parts.
        rules: The rules that the parts' qualities refer to: a shipped set's name, a file, or `Rules`.
        kerf_mm: The width of a cut.
        trim_mm: What is cut off each end of the board.
        margin_mm: What is left on each side of a defect.
    """

    def __init__(
        self,
        bill: PathLike | Sequence[Part],
        *,
        rules: PathLike | Rules = DEFAULT_RULES,
        kerf_mm: float = KERF_MM,
        trim_mm: float = TRIM_MM,
        margin_mm: float = MARGIN_MM,
    ) -> None:
        self.allowances = Allowances(kerf_mm, trim_mm, margin_mm)
        rules, clear = load_rules(rules), load_rules(CLEAR)
        # A mill's own grade named "clear" takes the place of the shipped one.
        self._qualities = {grade.name.casefold(): (own, grade) for own in (clear, rules) for grade in own.grade}
        self._qualities[rules.otherwise.casefold()] = (rules, GradeRules(name=rules.otherwise, rules=[]))
        self.parts = parts_of(bill, grades=rules.grade_names)
        if unknown := [part for part in self.parts if part.quality.casefold() not in self._qualities]:
            raise UsageError(f'part "{unknown[0].name}": the rules have no grade named "{unknown[0].quality}"')
        self.remaining = {part.name: part.quantity for part in self.parts if part.quantity is not None}

    def cut(self, board: Board) -> CutPlan | None:
        """Plan a board, and take its pieces off the bill."""
        plan = self.plan(board)
        self.count_down(plan.pieces if plan else ())
        return plan

    def count_down(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            if piece.part in self.remaining:
                self.remaining[piece.part] -= 1

    def plan(self, board: Board) -> CutPlan | None:
        """The best plan with what remains of the bill. None without millimetres, or with frames missing."""
        if why_no_plan(board) or not board.length_mm:
            return None
        width = min(face.width_mm or 0 for face in board.faces) + WIDTH_TOLERANCE_MM
        parts = [part for part in self.parts if (part.width_mm or 0) <= width and self.remaining.get(part.name, 1) > 0]
        reach_numbers: dict[tuple[str, float, float], int] = {}
        options = []
        for part in parts:
            shortest = steps_up(part.length_mm)
            longest = max(steps_down(part.max_length_mm or 0), shortest)
            options.append(
                Option(
                    shortest,
                    longest,
                    part.value,
                    reach_numbers.setdefault(self._needs(part, board), len(reach_numbers)),
                )
            )
        reaches = [
            reach(board, *self._qualities[quality], self.allowances, piece_mm=piece_mm, width_mm=width_mm)
            for quality, piece_mm, width_mm in reach_numbers
        ]
        limits = {index: self.remaining[part.name] for index, part in enumerate(parts) if part.name in self.remaining}
        cuts = best_cuts(options, reaches, steps_up(self.allowances.kerf_mm), limits)

        pieces = []
        for index, start, end in cuts:
            value = round(parts[index].value * ((end - start) / options[index].shortest), 6)
            pieces.append(Piece(parts[index].name, start / STEPS_PER_MM, end / STEPS_PER_MM, value))
        used = sum(piece.end_mm - piece.start_mm for piece in pieces)
        qualities = [
            self._qualities[name] for name in dict.fromkeys(parts[cut.option].quality.casefold() for cut in cuts)
        ]
        unseen = dict.fromkeys(each for rules, grade in qualities for each in not_assessed(board, rules, [grade]))
        value = round(sum(piece.value for piece in pieces), 6)
        return CutPlan(
            value, tuple(pieces), round(used / board.length_mm, 4), round(board.length_mm - used, 1), tuple(unseen)
        )

    def _needs(self, part: Part, board: Board) -> tuple[str, float, float]:
        """What decides where a part may lie: its quality, its length if that quality limits a share of it, and the
        width of wood that it needs beside a void. A part without a width needs the whole of the board's.
        """
        quality = part.quality.casefold()
        by_length = any(isinstance(rule, Share) for rule in self._qualities[quality][1].rules)
        has_voids = any(defect.kind == VOID for face in board.faces for defect in face.defects)
        width_mm = part.width_mm - WIDTH_TOLERANCE_MM if part.width_mm and has_voids else math.inf
        return quality, part.length_mm if by_length else math.inf, width_mm


def why_no_plan(board: Board) -> str | None:
    if any(face.length_mm is None for face in board.faces):
        return "no cut plan without a scale"
    if any(face.missing_frames for face in board.faces):
        return "no cut plan, because frames are missing"
    if board.other_faces and not all(face.ends_seen[face.mirrored in ("along", "both")] for face in board.faces):
        return "no cut plan, because the faces show no common end to measure from"
    return None
