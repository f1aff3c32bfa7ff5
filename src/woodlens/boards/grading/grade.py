"""A board's grade, the reasons that it got no better one, and what could not be assessed."""

from collections.abc import Iterable, Iterator

from woodlens.boards.grading.board_rules import BoardRule
from woodlens.boards.grading.defect_rules import ANY, KNOT, DefectRule, describe, figure, names_kind
from woodlens.boards.grading.marks import DIGITS, Mark
from woodlens.boards.grading.rule_file import GradeRules, Rules
from woodlens.core import KNOTS, STAINS, UNKNOWN, VOCABULARY, VOID, Board, Grade, Reason, defect_size, is_knot

# What a model that assesses `unknown` reports under that name.
_SEEN_AS_UNKNOWN = ("wane", "bark_pocket", "rot", "hole", "stain")


def grade_board(board: Board, rules: Rules) -> Grade | None:
    """The first grade whose rules all hold, on every face or on the best one. None for a board without millimetres."""
    if any(face.length_mm is None or face.width_mm is None for face in board.faces):
        return None
    marks = [marks_of(face, rules) for face in board.faces]
    holds = all if rules.faces == "worst" else any
    name, reasons, tried = rules.otherwise, [], []
    for grade in rules.grade:
        tried.append(grade)
        broken = [list(_breaches(grade, board, number, own)) for number, own in enumerate(marks)]
        if holds(not breaches for breaches in broken):
            name = grade.name
            break
        reasons += [reason for breaches in broken for reason in breaches]
    unseen = not_assessed(board, rules, tried)
    return Grade(name, tuple(reasons), unseen, provisional=bool(unseen), rules=rules.name, review=_review(marks, rules))


def marks_of(face: Board, rules: Rules) -> list[Mark]:
    """A face's defects, less those that the rule file ignores."""
    marks = []
    for number, defect in enumerate(face.defects):
        (start, end), (near, far) = defect.along_mm or (0, 0), defect.across_mm or (0, 0)
        along, across = end - start, far - near
        size = defect_size(defect.kind, along=along, across=across)
        if rules.knot_size == "mean_diameter" and is_knot(defect.kind):
            size = (along + across) / 2
        mark = Mark(number, defect.kind, rules.counts_as(defect.kind), start, end, near, far, round(size, DIGITS))
        if not any(ignore.hides(mark) for ignore in rules.ignore):
            marks.append(mark)
    return marks


def not_assessed(board: Board, rules: Rules, grades: Iterable[GradeRules]) -> tuple[str, ...]:
    """What `grades` ask about that the model or the camera could not see."""
    unseen: dict[str, None] = {}
    for face in board.faces:
        for rule in (rule for grade in grades for rule in grade.rules):
            unseen |= dict.fromkeys(_unseen_by_rule(rule, face, rules))
        unseen |= dict.fromkeys(_unseen_parts(face))
        unseen |= dict.fromkeys(f"{kind} (found, but no rule names it)" for kind in _unruled_kinds(face, rules))
    return tuple(unseen)


def _unruled_kinds(face: Board, rules: Rules) -> list[str]:
    every = [rule for grade in rules.grade for rule in grade.rules if isinstance(rule, DefectRule)]
    found = {defect.kind for defect in face.defects} - {VOID}
    unruled = {kind for kind in found if not any(rule.covers(rules.counts_as(kind)) for rule in every)}
    return sorted(unruled and unruled & {mark.kind for mark in marks_of(face, rules)})


def _review(marks: list[list[Mark]], rules: Rules) -> tuple[str, ...]:
    return tuple(
        (f"face {number}: " if len(marks) > 1 else "") + describe(mark, mark.size)
        for number, own in enumerate(marks, 1)
        for mark in own
        if _needs_review(mark, rules)
    )


def _needs_review(mark: Mark, rules: Rules) -> bool:
    return names_kind(rules.review, mark.kind) or mark.counts_as in rules.review


def defects_to_review(face: Board, rules: Rules) -> list[int]:
    """The indexes of the defects for which the rules ask a person to look."""
    return [mark.number for mark in marks_of(face, rules) if _needs_review(mark, rules)]


def _breaches(grade: GradeRules, board: Board, face_number: int, marks: list[Mark]) -> Iterator[Reason]:
    face = board.faces[face_number]
    prefix = f"face {face_number + 1}: " if board.other_faces else ""
    for rule in grade.rules:
        if isinstance(rule, BoardRule):
            for bound in rule.bounds(face):
                if bound.is_broken and bound.value is not None:
                    value, limit = (_with_unit(number, bound.unit) for number in (bound.value, bound.limit))
                    label = bound.name if rule.rule == "board_size" else f"{rule.rule} {bound.name}"
                    text = f"{prefix}{label} is {value}, {'minimum' if bound.is_minimum else 'limit'} {limit}"
                    yield Reason(grade.name, rule.rule, bound.value, bound.limit, bound.unit, text, face_number)
            continue
        measured, involved = rule.assess(rule.select(marks, face), face)
        if measured > (most := rule.limit(face)):
            allowed = f"limit {_with_unit(most, rule.unit)}" if most else "none allowed"
            text = f"{prefix}{rule.explain(measured, involved)}{rule.zone_words}, {allowed}"
            numbers = tuple(sorted(mark.number for mark in involved))
            yield Reason(grade.name, rule.rule, measured, most, rule.unit, text, face_number, numbers)


def _with_unit(value: float, unit: str) -> str:
    return figure(value) + {"mm": " mm", "%": "%"}.get(unit, "")


def _unseen_by_rule(rule: DefectRule | BoardRule, face: Board, rules: Rules) -> Iterator[str]:
    if isinstance(rule, BoardRule):
        subject = getattr(rule, "rule", "").removesuffix("_size")
        yield from (f"{subject} {bound.name}" for bound in rule.bounds(face) if bound.value is None)
        return
    if face.kinds_assessed is not None:
        seen_unnamed = _SEEN_AS_UNKNOWN if UNKNOWN in face.kinds_assessed else ()
        # A blue stain may be reported under either name.
        assessed = (*face.kinds_assessed, VOID, *(STAINS if "stain" in face.kinds_assessed else ()))
        groups = {ANY: [kind for kind in VOCABULARY if kind not in seen_unnamed], KNOT: list(KNOTS)}
        for kind in (kind for name in rule.kinds for kind in groups.get(name, [name])):
            if kind not in assessed and rule.covers(kind) and not rules.always_ignores(kind):
                yield kind
        # The detector compares each spot with the rest of the face, so it cannot see a stain that covers all of it.
        if face.colour and face.colour.b < 0 and any(rule.covers(rules.counts_as(kind)) for kind in STAINS):
            yield "stain (the whole face is bluish: it is stained all over, or the lamp is blue)"
    if rule.zone == "ends" and not all(face.ends_seen):
        yield "end zones"
    if rule.zone == "edges" and not all(face.edges_seen):
        yield "edge zones"


def _unseen_parts(face: Board) -> Iterator[str]:
    for sides, seen in (("ends", face.ends_seen), ("edges", face.edges_seen)):
        if not all(seen):
            yield f"{'one of the' if any(seen) else 'both'} {sides} (outside the picture)"
    for start, end in face.hidden_mm:
        yield f"{start:,.0f} to {end:,.0f} mm (hidden by glare or blackness)"
    yield from face.doubts
    if face.missing_frames:
        yield "missing frames"
    elif not face.complete and all(face.ends_seen + face.edges_seen):
        yield "part of the board (not seen)"
