"""Reading saved results: the JSON lines of `woodlens inspect`, or another scanner's list in the same keys."""

import json
import math
import sys
from functools import cache
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from woodlens.core import LONGEST_MM, VOCABULARY, Board, InputError, UsageError
from woodlens.io.files import PathLike, read_text
from woodlens.io.tables import column_key

# Rounding may leave a defect this far past the board's end or edge.
_OVERHANG_MM = 5.0
# For each key that may be foreign: its type here, or a key that its object has.
_SHAPES = {
    "grade": "provisional", "cuts": "yield_share", "colour": "lightness", "grain": "slope_percent",
    "notes": list, "score": int | float, "picture": (),
}  # fmt: skip


def read_results(path: PathLike) -> list[Board | InputError]:
    """One entry a line, or an item of a JSON list. A wrong one gives its error. The path "-" is standard input."""
    try:
        text = sys.stdin.read() if str(path) == "-" else read_text(path)
    except InputError as error:
        raise UsageError(str(error)) from error
    try:
        whole = json.loads(text)
        entries = [
            (f"{path}, item {number}", item)
            for number, item in enumerate(whole if isinstance(whole, list) else [whole], 1)
        ]
    except ValueError, RecursionError:
        entries = [(f"{path}, line {number}", line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not entries:
        raise UsageError(f"{path}: there are no results in it")
    results: list[Board | InputError] = []
    for place, entry in entries:
        try:
            results.append(board_from_dict(json.loads(entry) if isinstance(entry, str) else entry))
        except json.JSONDecodeError as error:
            results.append(InputError(place, f"not JSON ({error.msg.lower()}): save results with inspect --json"))
        except (ValueError, RecursionError) as error:
            results.append(InputError(place, str(error)))
    return results


def board_from_dict(record: Any) -> Board:
    """The reverse of `Board.to_dict`. Raises ValueError, naming the key, for a record that cannot be a board."""
    try:
        (board,) = _adapter().validate_python([_completed(record)])
    except ValidationError as error:
        problem = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, problem['loc'][1:]))}: {problem['msg'].lower()}") from None
    for face in board.faces:
        _check_sizes(face)
    return board


@cache
def _adapter() -> TypeAdapter[list[Board]]:
    """Of a list, because pydantic takes no settings for a bare dataclass."""
    settings = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False, coerce_numbers_to_str=True)
    return TypeAdapter(list[Board], config=settings)


def _completed(record: Any) -> dict[str, Any]:
    # A list without `defects` may have them under another key, and must not pass as clear wood.
    if not isinstance(record, dict) or not isinstance(record.get("defects"), list):
        raise ValueError("a result needs source, length_mm, width_mm and a list of defects")
    seen = [record.get("complete", True)] * 2
    assessed, faces = record.get("kinds_assessed"), record.get("other_faces") or []
    return {
        "ends_seen": seen,
        "edges_seen": seen,
        **_ours(record),
        "defects": [
            _ours(each) | {"kind": _kind(each.get("kind"))} if isinstance(each, dict) else each
            for each in record["defects"]
        ],
        "kinds_assessed": list(map(_kind, assessed)) if isinstance(assessed, list) else assessed,
        "other_faces": list(map(_completed, faces)) if isinstance(faces, list) else faces,
    }


def _ours(record: dict[str, Any]) -> dict[str, Any]:
    """Without the keys that grading does not need, where another scanner uses them in its own way."""

    def fits(shape: Any, value: Any) -> bool:
        return isinstance(value, dict) and shape in value if isinstance(shape, str) else isinstance(value, shape)

    return {key: value for key, value in record.items() if fits(_SHAPES.get(key, object), value)}


def _kind(name: Any) -> Any:
    """A kind as rules name it, so that "Dead knot" is dead_knot. A model's own kinds stay as they are."""
    return column_key(name) if isinstance(name, str) and column_key(name) in (*VOCABULARY, "knot") else name


def _check_sizes(board: Board) -> None:
    if board.length_mm is None and board.width_mm is None:
        return
    for key in ("length_mm", "width_mm"):
        if not 0 < (getattr(board, key) or 0) <= LONGEST_MM:
            raise ValueError(f"{key} is {getattr(board, key)}, and must be above 0 and at most {LONGEST_MM:,}")
    for number, defect in enumerate(board.defects):
        for key, extent in (("along_mm", board.length_mm or 0), ("across_mm", board.width_mm or 0)):
            span = getattr(defect, key)
            if span is None or not all(map(math.isfinite, span)) or span[0] > span[1]:
                raise ValueError(f"defects.{number}.{key} must be [from, to], with the smaller first")
            if span[0] > extent + _OVERHANG_MM or span[1] < -_OVERHANG_MM:
                raise ValueError(f"defects.{number}.{key} is {list(span)}, which is off a board of {extent:g} mm")
