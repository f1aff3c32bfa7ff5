"""Reading saved results: the JSON lines of `woodlens inspect`, or another scanner's list in the same keys."""

import json
import math
import sys
from functools import cache
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from woodlens.core.board import Board
from woodlens.core.errors import InputError, UsageError
from woodlens.io.files import PathLike, read_text
from woodlens.io.tables import column_key

LONGEST_MM = 100_000
# Rounding may leave a defect this far past the board's end or edge.
_OVERHANG_MM = 5.0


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
    except (ValueError, RecursionError):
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
    defects = [
        {**defect, "kind": _kind(defect["kind"], record)}
        if isinstance(defect, dict) and isinstance(defect.get("kind"), str)
        else defect
        for defect in record["defects"]
    ]
    faces = record.get("other_faces") or []
    faces = [_completed(face) for face in faces] if isinstance(faces, list) else faces
    # Another scanner's own grade or plan has another shape, and is about to be replaced.
    ours = {"grade": "provisional", "cuts": "yield_share"}
    judged = {
        key: record[key] if isinstance(record.get(key), dict) and mark in record[key] else None
        for key, mark in ours.items()
    }
    return {"ends_seen": seen, "edges_seen": seen, **record, **judged, "defects": defects, "other_faces": faces}


def _kind(name: str, record: dict[str, Any]) -> str:
    """ "Dead knot" is dead_knot, unless the model really names a kind that way."""
    return name if name in (record.get("kinds_assessed") or ()) else column_key(name)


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
