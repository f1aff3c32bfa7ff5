"""Giving a scanned or a saved board its grade and its cut plan."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from woodlens.boards.cutting.allowances import KERF_MM, MARGIN_MM, TRIM_MM, Allowances
from woodlens.boards.cutting.bill import CLEAR, Part, parts_of
from woodlens.boards.cutting.saw import Saw, why_no_plan
from woodlens.boards.grading.grade import grade_board
from woodlens.boards.grading.rule_file import DEFAULT_RULES, SHIPPED, Rules, load_rules
from woodlens.core import Board, UsageError
from woodlens.io import PathLike, listing

NAME_THE_RULES = "the boards were not graded by one shipped rule set: name the rules with --rules (in Python, rules=)"

# How the note begins that explains a plan without pieces.
FILLED_ORDER = "the order is already filled for"


def judge(board: Board, rules: Rules | None, saw: Saw | None) -> Board:
    """The board with a new grade by `rules` and a new plan by `saw`. Either may be None, to leave that part."""
    if rules is not None:
        # A plan rests on the rules that it was made by, and a mill's file may have been edited since.
        cuts = board.cuts if graded_by([board]) == rules.name else None
        board = replace(board, grade=grade_board(board, rules), cuts=cuts)
    if saw is not None:
        plan = saw.cut(board)
        filled = [part for part, remaining in saw.remaining.items() if not remaining]
        is_filled = filled and plan and not plan.pieces
        why = f"{FILLED_ORDER} {listing(filled)}" if is_filled else why_no_plan(board)
        notes = [note for note in board.notes if note != why and not note.startswith(FILLED_ORDER)]
        board = replace(board, cuts=plan, notes=(*notes, *filter(None, [why])))
    return board


def grade(board: Board, rules: PathLike | Rules = DEFAULT_RULES) -> Board:
    """The board with its grade by `rules`: a shipped set's name, a rule file, or `Rules`.

    >>> import woodlens
    >>> knot = woodlens.Defect("dead_knot", along_mm=(1230, 1250), across_mm=(10, 44))
    >>> graded = woodlens.grade(woodlens.Board("17", length_mm=2400, width_mm=145, defects=(knot,)))
    >>> graded.grade.name, graded.grade.reasons[0].text
    ('C', 'dead knot of 34 mm at 1,240 mm, limit 15 mm')
    """
    return judge(board, load_rules(rules, model_kinds=kinds_in([board])), None)


def cut(
    board: Board,
    bill: PathLike | Sequence[Part],
    *,
    rules: PathLike | Rules | None = None,
    kerf_mm: float = KERF_MM,
    trim_mm: float = TRIM_MM,
    margin_mm: float = MARGIN_MM,
) -> Board:
    """The board with its most valuable cut plan. The arguments are those of `Saw`, which also counts quantities down.

    Without `rules`, the bill's qualities are those of the shipped set that the board was graded by.

    >>> import woodlens
    >>> board = woodlens.cut(woodlens.Board("17", 2400, 145), [woodlens.Part("stile", length_mm=900, value=9)])
    >>> [(piece.start_mm, piece.end_mm) for piece in board.cuts.pieces]
    [(0.0, 900.0), (904.0, 1804.0)]
    """
    return judge(board, None, saw_for([board], bill, rules, Allowances(kerf_mm, trim_mm, margin_mm)))


def saw_for(
    boards: Sequence[Board], bill: PathLike | Sequence[Part], rules: PathLike | Rules | None, allowances: Allowances
) -> Saw:
    """A saw whose qualities mean what the boards' grades do, unless `rules` are given."""
    if rules := rules or graded_by(boards):
        return Saw(bill, rules=load_rules(rules, model_kinds=kinds_in(boards)), **asdict(allowances))
    parts = parts_of(bill, grades=None)
    grades = [board.grade for board in boards if board.grade and board.grade.rules not in SHIPPED]
    names = {name.casefold() for grade in grades for name in (grade.name, *(each.grade for each in grade.reasons))}
    # Shipped clear wood needs no rule file, unless the mill has a grade of that name.
    if CLEAR in names or any(part.quality.casefold() != CLEAR for part in parts):
        raise UsageError(NAME_THE_RULES)
    return Saw(parts, rules=DEFAULT_RULES, **asdict(allowances))


def graded_by(boards: Sequence[Board]) -> str | None:
    """The shipped rules that gave these grades, or the default if there are none. None for any other rules."""
    used = {board.grade.rules for board in boards if board.grade} - {""} or {DEFAULT_RULES}
    return used.pop() if len(used) == 1 and used <= set(SHIPPED) else None


def kinds_in(boards: Sequence[Board]) -> set[str]:
    """The kinds that the models behind saved results knew."""
    faces = [face for board in boards for face in board.faces]
    found = {defect.kind for face in faces for defect in face.defects}
    return found.union(*(face.kinds_assessed or () for face in faces))
