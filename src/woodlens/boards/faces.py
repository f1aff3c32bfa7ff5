"""Bringing the faces of one piece together."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from woodlens.core import Board, InputError, Mirror, UsageError

# Faces whose lengths differ by more are not of one piece, or one was not seen whole.
_LENGTH_TOLERANCE = 0.03
_SEVERAL_BOARDS = "several boards are in the picture, so their faces cannot be paired: crop it to one"


def join_faces(faces: Sequence[Board], *, mirror: Mirror = "across") -> Board:
    """One piece from its faces. `mirror` says which coordinates of the later faces run opposite to the first's.

    >>> len(join_faces([Board("17 top", 2400, 145), Board("17 bottom", 2400, 145)]).faces)
    2
    """
    first, *others = faces
    if others and (crowded := next((face for face in faces if face.boards_in_picture > 1), None)):
        raise InputError(crowded.name, _SEVERAL_BOARDS)
    for other in others:
        if first.length_mm and other.length_mm and abs(other.length_mm / first.length_mm - 1) > _LENGTH_TOLERANCE:
            lengths = f"{other.length_mm:,.0f} mm long and {first.source} is {first.length_mm:,.0f}"
            raise InputError(other.source, f"it is {lengths}, so they cannot be laid over each other")
    # What held for one face alone does not hold for the piece.
    others = [replace(other, mirrored=mirror, grade=None, cuts=None) for other in others]
    return replace(first, other_faces=tuple(others), grade=None, cuts=None) if others else first


def split_face_name(source: str, names: Sequence[str]) -> tuple[str, int] | None:
    """The source with its last face name blanked out, and that name's index. None if it holds none as a word.

    >>> split_face_name("laptop/17_Bottom.jpg", ["top", "bottom"])
    ('laptop/17_*.jpg', 1)
    """
    words = "|".join(f"({re.escape(name)})" for name in names)
    matches = list(re.finditer(rf"(?<![^\W\d_])(?:{words})(?![^\W\d_])", source, re.IGNORECASE))
    if not matches:
        return None
    last = matches[-1]
    return f"{source[: last.start()]}*{source[last.end() :]}", (last.lastindex or 1) - 1


def parse_face_names(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    if len({name.casefold() for name in names if name}) != len(names) or len(names) < 2:
        raise UsageError(f'--faces is "{text}": give the different words that tell faces apart, as top,bottom')
    return names


def pair_faces(
    results: Iterable[Board | InputError], names: Sequence[str], mirror: Mirror
) -> Iterator[Board | InputError]:
    """Join the boards whose sources differ only by a face's name. A piece that lacks a face is an error."""
    waiting: dict[str, dict[int, Board]] = {}
    for result in results:
        if isinstance(result, InputError) or result.other_faces:
            yield result
        elif result.boards_in_picture > 1:
            yield InputError(result.name, _SEVERAL_BOARDS)
        elif (named := split_face_name(result.source, names)) is None:
            yield InputError(result.source, f"its name has none of the faces' names ({', '.join(names)})")
        elif (faces := waiting.setdefault(named[0], {})).setdefault(named[1], result) is not result:
            yield InputError(result.source, "this face of the piece was given twice")
        elif len(faces) == len(names):
            del waiting[named[0]]
            try:
                yield join_faces([faces[index] for index in range(len(names))], mirror=mirror)
            except InputError as error:
                yield error
    for faces in waiting.values():
        missing = " or ".join(name for index, name in enumerate(names) if index not in faces)
        yield InputError(
            next(iter(faces.values())).source, f"the piece has no usable {missing} face, so it was not judged"
        )
