"""Reading saved results: the JSON lines of `woodlens inspect`, or another scanner's list in the same keys."""

import json
import sys
from functools import cache
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from woodlens.core import UNKNOWN, VOCABULARY, Board, InputError, UsageError
from woodlens.io.files import PathLike, read_text
from woodlens.io.tables import column_key

# Another scanner may use these keys in its own way. Each value is a key that woodlens's own object has.
_OWN_KEYS = {
    "grade": "provisional",
    "cuts": "yield_share",
    "colour": "lightness",
    "grain": "slope_percent",
    "shape": "taper_mm",
}


def read_results(path: PathLike) -> list[Board | InputError]:
    """Read the boards that `woodlens inspect --json` saved, or another scanner's list in the same keys.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "boards.jsonl")
    ...     _ = file.write_text('{"source": "17", "length_mm": 2400, "width_mm": 145, "defects": []}')
    ...     read_results(file)[0].length_mm
    2400.0

    Args:
        path: A file of JSON lines or a JSON list, or "-" for standard input.

    Returns:
        A board for each entry. A wrong entry gives an `InputError` in its place, which names the line.
    """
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
        place = [str(part) for part in problem["loc"][1:]]
        # The result types check their own values, and their errors name the field.
        if own := problem.get("ctx", {}).get("error"):
            raise ValueError(f"{'.'.join(place)}: {own}" if place else str(own)) from None
        raise ValueError(f"{'.'.join(place)}: {problem['msg'].lower()}") from None
    return board


@cache
def _adapter() -> TypeAdapter[list[Board]]:
    """The adapter is for a list, because pydantic takes no settings for a bare dataclass."""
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
        **_without_foreign_keys(record),
        "defects": [_defect(each) if isinstance(each, dict) else each for each in record["defects"]],
        "kinds_assessed": list(map(_kind, assessed)) if isinstance(assessed, list) else assessed,
        "other_faces": list(map(_completed, faces)) if isinstance(faces, list) else faces,
    }


def _defect(record: dict[str, Any]) -> dict[str, Any]:
    return _without_foreign_keys(record) | {"kind": _kind(record.get("kind"))}


def _without_foreign_keys(record: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if not _is_foreign(key, value)}


def _is_foreign(key: str, value: Any) -> bool:
    """Whether another scanner uses this key, which grading can do without, in its own way."""
    match key, value:
        case "score" | "probability", _:
            return not (isinstance(value, int | float) and 0 <= value <= 1)
        case "size_mm", int() | float():
            return value < 0
        # A box may be given as x, y, width and height.
        case "box_px", [int() | float() as x0, int() | float() as y0, int() | float() as x1, int() | float() as y1]:
            return x0 > x1 or y0 > y1
        case "notes" | "doubts" | "doubtful", _:
            return not isinstance(value, list)
        case "picture", _:
            return True
    return key in _OWN_KEYS and not (isinstance(value, dict) and _OWN_KEYS[key] in value)


def _kind(name: Any) -> Any:
    """A kind as rules name it, so that "Dead knot" is dead_knot. A model's own kinds stay as they are."""
    if not isinstance(name, str):
        return name
    return column_key(name) if column_key(name) in (*VOCABULARY, "knot") else name if name.strip() else UNKNOWN
