"""What `grade` and `cut` share: opening saved results."""

from collections.abc import Iterable
from pathlib import Path

from woodlens.boards import NAME_THE_RULES, Rules, graded_by, kinds_in, load_rules, pair_faces, parse_face_names
from woodlens.core import Board, InputError, Mirror, UsageError
from woodlens.io import read_results


def open_saved(
    path: Path, rules: str | None, faces: str | None, mirror: Mirror
) -> tuple[list[Board | InputError], Rules | None]:
    """The pieces in a file of results, and the rules, checked against the kinds that those results know.

    Without `rules`, they are those that the results were graded by; None if those are not a shipped set.
    """
    results = [_in_millimetres(result) for result in read_results(path)]
    rules = rules or graded_by(boards_among(results))
    if faces:
        # Joined faces need a new grade.
        if rules is None:
            raise UsageError(NAME_THE_RULES)
        results = list(pair_faces(results, parse_face_names(faces), mirror))
    return results, load_rules(rules, model_kinds=kinds_in(boards_among(results))) if rules else None


def boards_among(results: Iterable[Board | InputError]) -> list[Board]:
    return [each for each in results if isinstance(each, Board)]


def _in_millimetres(result: Board | InputError) -> Board | InputError:
    if isinstance(result, Board) and any(face.length_mm is None for face in result.faces):
        return InputError(result.source, "the result has no millimetres: inspect it with --scale or --width-mm")
    return result
