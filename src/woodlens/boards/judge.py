"""Giving a scanned or a saved board its grade and its cut plan."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from woodlens.boards.cutting.bill import Part
from woodlens.boards.cutting.saw import Saw, why_no_plan
from woodlens.boards.grading.grade import grade_board
from woodlens.boards.grading.rule_file import DEFAULT_RULES, Rules, load_rules
from woodlens.core.board import Board
from woodlens.io.files import PathLike


def judge(board: Board, rules: Rules | None, saw: Saw | None) -> Board:
    """The board with a new grade by `rules` and a new plan by `saw`. Either may be None, to leave that part."""
    if rules is not None:
        # A plan may rest on the grades of other rules.
        cuts = None if board.grade and board.grade.rules not in ("", rules.name) else board.cuts
        board = replace(board, grade=grade_board(board, rules), cuts=cuts)
    if saw is not None:
        obstacle = why_no_plan(board)
        notes = (*board.notes, obstacle) if obstacle and obstacle not in board.notes else board.notes
        board = replace(board, cuts=saw.cut(board), notes=notes)
    return board


def grade(board: Board, rules: PathLike | Rules = DEFAULT_RULES) -> Board:
    """The board, graded by a shipped rule set or a rule file."""
    return judge(board, load_rules(rules, model_kinds=kinds_in([board])), None)


def cut(board: Board, bill: PathLike | Sequence[Part], **settings: Any) -> Board:
    """The board with its best cut plan. The settings are those of `Saw`, which also counts down over many boards."""
    rules = load_rules(settings.pop("rules", DEFAULT_RULES), model_kinds=kinds_in([board]))
    return judge(board, None, Saw(bill, rules=rules, **settings))


def kinds_in(boards: Sequence[Board]) -> set[str]:
    """The kinds that the models behind saved results knew."""
    faces = [face for board in boards for face in board.faces]
    found = {defect.kind for face in faces for defect in face.defects}
    return found.union(*(face.kinds_assessed or () for face in faces))
