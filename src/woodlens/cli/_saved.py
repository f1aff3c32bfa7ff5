"""What `grade` and `cut` share: opening saved results."""

from pathlib import Path

from woodlens.boards.faces import pair_faces, parse_face_names
from woodlens.boards.grading.rule_file import DEFAULT_RULES, SHIPPED, Rules, load_rules
from woodlens.boards.judge import kinds_in
from woodlens.core.board import Board, Mirror
from woodlens.core.errors import InputError
from woodlens.io.results import read_results


def open_saved(
    path: Path, rules: str | None, faces: str | None, mirror: Mirror
) -> tuple[list[Board | InputError], Rules | None]:
    """The pieces in a file of results, and the rules, checked against the kinds that those results know.

    Without `rules`, they are those that the results were graded by; None if those are not a shipped set.
    """
    results = [_in_millimetres(result) for result in read_results(path)]
    if rules is None:
        rules = _graded_by(results)
    if faces:
        results = list(pair_faces(results, parse_face_names(faces), mirror))
    kinds = kinds_in([each for each in results if isinstance(each, Board)])
    return results, load_rules(rules, model_kinds=kinds) if rules else None


def _graded_by(results: list[Board | InputError]) -> str | None:
    used = {each.grade.rules for each in results if isinstance(each, Board) and each.grade} - {""}
    if not used:
        return DEFAULT_RULES
    return used.pop() if len(used) == 1 and used <= set(SHIPPED) else None


def _in_millimetres(result: Board | InputError) -> Board | InputError:
    if isinstance(result, Board) and any(face.length_mm is None for face in result.faces):
        return InputError(result.source, "the result has no millimetres: inspect it with --scale or --width-mm")
    return result
