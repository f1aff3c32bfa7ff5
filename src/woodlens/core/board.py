"""The result of inspecting, grading and cutting a board. Its fields are the keys of the JSON output.

Positions are millimetres: `along` from the leading end, and `across` from one edge. They are None without a scale.
Every type raises `UsageError` when it is made with a value that cannot be right.
"""

import os
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal, get_args

from woodlens.core.checks import (
    as_numbers,
    as_span,
    check_choice,
    check_items,
    check_name,
    check_number,
    check_positive,
    store,
)
from woodlens.core.errors import UsageError
from woodlens.core.kinds import defect_size
from woodlens.core.pictures import Array, Axis, Picture

Span = tuple[float, float]
# Which of a second face's coordinates run opposite to the first face's.
Mirror = Literal["none", "across", "along", "both"]

LONGEST_MM = 100_000
# Rounding may leave a defect this far past the board's end or edge.
_OVERHANG_MM = 5.0

# These notes hold for a whole run, so the command line prints them only once.
NO_SCALE = "no scale, so no millimetres and no grade: give --scale (mm a pixel) or --width-mm"
SCALE_FROM_WIDTH = "the scale comes from the board's width, which takes the pixels to be square"


class _Serialisable:
    def to_dict(self) -> dict[str, Any]:
        """The fields as plain lists, dictionaries and numbers, as `--json` prints them."""
        return _plain(self)


@dataclass(frozen=True)
class Defect(_Serialisable):
    """One defect on a face of a board.

    >>> Defect("dead_knot", along_mm=(1230, 1250), across_mm=(10, 44)).size_mm
    34

    Attributes:
        kind: Its class, such as `dead_knot` or `crack`.
        along_mm: Where it starts and ends, from the board's leading end. None without a scale.
        across_mm: Where it starts and ends, from the board's first edge. None without a scale.
        score: How sure the detector is, from 0 to 1.
        size_mm: A knot's width across the board, or any other defect's longest side. It is worked out if left out.
        box_px: Its box (x0, y0, x1, y1) in the pixels of the source picture.
        outline_px: The (x, y) points of its outline in the same pixels.
        outline_in_picture: The outline as an n x 2 array in the board's `picture`. It is not part of the JSON.
        probability: The chance that it is a real defect. None for a defect that woodlens's detector did not find.
    """

    kind: str
    along_mm: Span | None
    across_mm: Span | None
    score: float = 1.0
    size_mm: float | None = None
    box_px: tuple[float, float, float, float] | None = None
    outline_px: tuple[tuple[float, float], ...] = field(default=(), repr=False)
    outline_in_picture: Array | None = field(default=None, repr=False, compare=False)
    probability: float | None = None

    def __post_init__(self) -> None:
        check_name(self, "kind")
        check_number(self, "score", 0, 1)
        if self.probability is not None:
            check_number(self, "probability", 0, 1)
        _check_both_or_neither(self, "along_mm", "across_mm")
        if self.along_mm is not None:
            along, across = as_span("along_mm", self.along_mm), as_span("across_mm", self.across_mm)
            store(self, "along_mm", along)
            store(self, "across_mm", across)
            if self.size_mm is None:
                size = defect_size(self.kind, along=along[1] - along[0], across=across[1] - across[0])
                store(self, "size_mm", round(size, 1))
        if self.size_mm is not None:
            check_number(self, "size_mm", 0)
        if self.box_px is not None:
            x0, y0, x1, y1 = box = as_numbers("box_px", self.box_px, 4)
            if x0 > x1 or y0 > y1:
                raise UsageError(f"box_px is {list(box)}, and must be [x0, y0, x1, y1] with the smaller ones first")
            store(self, "box_px", box)
        _check_outline(self)


@dataclass(frozen=True)
class Colour(_Serialisable):
    """The CIELAB colour of a board's clear wood, with the camera taken as sRGB.

    >>> Colour(lightness=70, a=8, b=25, spread=3).to_dict()
    {'lightness': 70, 'a': 8, 'b': 25, 'spread': 3}

    Attributes:
        lightness: L*, from 0 for black to 100 for white.
        a: a*, which is higher for redder wood.
        b: b*, which is higher for yellower wood.
        spread: The root mean square distance from the mean colour, over patches of about 11 mm.
    """

    lightness: float
    a: float
    b: float
    spread: float

    def __post_init__(self) -> None:
        check_number(self, "lightness", 0, 100)
        check_number(self, "a")
        check_number(self, "b")
        check_number(self, "spread", 0)


@dataclass(frozen=True)
class Grain(_Serialisable):
    """The direction of the grain in a board's clear wood.

    >>> Grain(slope_percent=4.5, straightness=0.9).slope_percent
    4.5

    Attributes:
        slope_percent: How many millimetres the grain runs across for every 100 along, to either side.
        straightness: The share of the clear wood whose grain is within 5 degrees of that slope.
    """

    slope_percent: float
    straightness: float

    def __post_init__(self) -> None:
        check_number(self, "slope_percent", 0)
        check_number(self, "straightness", 0, 1)


@dataclass(frozen=True)
class Shape(_Serialisable):
    """How far a board's outline is from a rectangle. All are close to 0 for a straight board, except `narrowest_mm`.

    >>> Shape(narrowest_mm=108, taper_mm=40, crook_mm=0.5, waviness_mm=(0.4, 0.6)).taper_mm
    40

    Attributes:
        narrowest_mm: The width of the wood where it is narrowest.
        taper_mm: How much wider the wood is at one end than at the other.
        crook_mm: How far the middle of the board bends sideways from the line between its ends.
        waviness_mm: For each edge, its range about a smooth curve. A live or broken edge has 5 mm or more.
    """

    narrowest_mm: float
    taper_mm: float
    crook_mm: float
    waviness_mm: tuple[float, float]

    def __post_init__(self) -> None:
        for name in ("narrowest_mm", "taper_mm", "crook_mm"):
            check_number(self, name, 0)
        store(self, "waviness_mm", as_numbers("waviness_mm", self.waviness_mm, 2))


@dataclass(frozen=True)
class Reason(_Serialisable):
    """One rule that kept a board out of a better grade.

    >>> import woodlens
    >>> knot = Defect("dead_knot", along_mm=(1230, 1250), across_mm=(10, 44))
    >>> woodlens.grade(Board("17", 2400, 145, [knot])).grade.reasons[0].text
    'dead knot of 34 mm at 1,240 mm, limit 15 mm'

    Attributes:
        grade: The grade that the board missed.
        rule: The type of the rule, as a rule file names it.
        measured: The value that broke the rule.
        limit: The value that the rule allows.
        unit: The unit of both values.
        text: The reason in words.
        face: The face that broke the rule, as an index into `Board.faces`.
        defects: The defects that broke it, as indices into that face's `defects`.
    """

    grade: str
    rule: str
    measured: float
    limit: float
    unit: str
    text: str
    face: int = 0
    defects: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        check_name(self, "grade")
        check_name(self, "rule")
        check_number(self, "measured")
        check_number(self, "limit")
        check_number(self, "face", 0)
        check_items(self, "defects", int)


@dataclass(frozen=True)
class Grade(_Serialisable):
    """The best grade whose rules a board meets, and why it is no better.

    >>> import woodlens
    >>> print(woodlens.grade(Board("17", length_mm=2400, width_mm=145)).grade)
    A

    Attributes:
        name: The grade's name in the rule set.
        reasons: The rules of better grades that the board broke.
        not_assessed: What the rules ask about, but the model or the camera could not see.
        provisional: Whether anything was not assessed, so that the true grade may be lower.
        rules: The name of the rule set.
        review: Why a person should look at this board, in one sentence for each defect.
    """

    name: str
    reasons: tuple[Reason, ...] = ()
    not_assessed: tuple[str, ...] = ()
    provisional: bool = False
    rules: str = ""
    review: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_name(self, "name")
        check_items(self, "reasons", Reason)
        check_items(self, "not_assessed", str)
        check_items(self, "review", str)

    def __str__(self) -> str:
        return f"{self.name} (provisional)" if self.provisional else self.name


@dataclass(frozen=True)
class Piece(_Serialisable):
    """One piece of a cut plan.

    >>> Piece("stile", start_mm=0, end_mm=900, value=9).to_dict()
    {'part': 'stile', 'start_mm': 0, 'end_mm': 900, 'value': 9}

    Attributes:
        part: The name of its part in the cut bill.
        start_mm: Where it starts, from the board's leading end.
        end_mm: Where it ends.
        value: Its value, in the cut bill's unit.
    """

    part: str
    start_mm: float
    end_mm: float
    value: float

    def __post_init__(self) -> None:
        check_name(self, "part")
        check_number(self, "start_mm", 0)
        check_number(self, "end_mm", self.start_mm)
        check_number(self, "value", 0)


@dataclass(frozen=True)
class CutPlan(_Serialisable):
    """The most valuable way to cut a board into the parts of a cut bill.

    >>> import woodlens
    >>> plan = woodlens.cut(Board("17", 2400, 145), [woodlens.Part("stile", length_mm=900, value=9)]).cuts
    >>> plan.value, len(plan.pieces), plan.yield_share
    (18.0, 2, 0.75)

    Attributes:
        value: The value of all the pieces.
        pieces: The pieces, in order along the board.
        yield_share: The share of the board's length that becomes parts.
        waste_mm: The length that does not.
        not_assessed: What the pieces' qualities ask about, but the model or the camera could not see.
    """

    value: float
    pieces: tuple[Piece, ...]
    yield_share: float
    waste_mm: float
    not_assessed: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_number(self, "value", 0)
        check_items(self, "pieces", Piece)
        check_number(self, "yield_share", 0, 1)
        check_number(self, "waste_mm", 0)
        check_items(self, "not_assessed", str)


@dataclass(frozen=True)
class Board(_Serialisable):
    """One face of a board with its defects and, once it has them, its grade and cut plan.

    `inspect` returns one. You can also make one from another scanner's measurements, and grade or cut it.

    >>> knot = Defect("dead_knot", along_mm=(1230, 1250), across_mm=(10, 44))
    >>> board = Board("17", length_mm=2400, width_mm=145, defects=[knot])
    >>> board.to_dict()["defects"][0]["along_mm"]
    [1230, 1250]

    Attributes:
        source: The picture's path, or any other name for the board.
        length_mm: The length that was seen. None without a scale.
        width_mm: The width that was seen: the bounding box's, for a tapered or crooked board. None without a scale.
        defects: Its defects. On a board with a size, each must have a place on the board.
        complete: Whether both ends and both edges were seen, and no frame is missing.
        ends_seen: Whether the leading end and the trailing end were seen.
        edges_seen: Whether the edge at 0 mm across and the opposite edge were seen.
        missing_frames: How many frames are missing from its sequence.
        hidden_mm: The stretches along the board where glare or darkness could hide a defect.
        kinds_assessed: The kinds of defect that the model can be trusted to find. None means all kinds.
        colour: The colour of its clear wood.
        grain: The direction of its grain.
        grade: Its grade. None until it is graded, and without a scale.
        cuts: Its cut plan. None without a cut bill.
        notes: The assumptions that the figures rest on.
        size_px: The width and height of the source picture.
        along: The axis of the source picture that the board runs along.
        other_faces: The other faces of the same piece, each in its own coordinates.
        mirrored: Which of this face's coordinates run opposite to those of the piece's first face.
        number_in_picture: Which of the boards in its picture this is, counted from 1 at the left or at the top.
        boards_in_picture: How many boards were found in that picture.
        shape: Its taper, crook and the waviness of its edges. None without a scale, or unless both edges were seen.
        outline_px: The (x, y) points of its true outline, in the pixels of the source picture.
        doubts: What may be wrong with its outline or its scale. Any doubt makes the grade provisional.
        picture: The board alone, straightened to run down the picture. It is not part of the JSON.
        doubtful: Finds that are too unlikely to report as defects. They do not count towards the grade.
    """

    source: str
    length_mm: float | None
    width_mm: float | None
    defects: tuple[Defect, ...] = ()
    complete: bool = True
    ends_seen: tuple[bool, bool] = (True, True)
    edges_seen: tuple[bool, bool] = (True, True)
    missing_frames: int = 0
    hidden_mm: tuple[Span, ...] = ()
    kinds_assessed: tuple[str, ...] | None = None
    colour: Colour | None = None
    grain: Grain | None = None
    grade: Grade | None = None
    cuts: CutPlan | None = None
    notes: tuple[str, ...] = ()
    size_px: tuple[int, int] | None = None
    along: Axis | None = None
    other_faces: tuple[Board, ...] = ()
    mirrored: Mirror = "none"
    picture: Picture | None = field(default=None, repr=False, compare=False)
    number_in_picture: int = 1
    boards_in_picture: int = 1
    shape: Shape | None = None
    outline_px: tuple[tuple[float, float], ...] = field(default=(), repr=False)
    doubts: tuple[str, ...] = ()
    doubtful: tuple[Defect, ...] = ()

    def __post_init__(self) -> None:
        if isinstance(self.source, os.PathLike):
            store(self, "source", os.fspath(self.source))
        check_items(self, "defects", Defect)
        check_items(self, "doubtful", Defect)
        _check_both_or_neither(self, "length_mm", "width_mm")
        if self.length_mm is not None and self.width_mm is not None:
            check_positive(self, "length_mm", LONGEST_MM)
            check_positive(self, "width_mm", LONGEST_MM)
            for number, defect in enumerate(self.defects):
                _check_on_board(number, "along_mm", defect.along_mm, self.length_mm)
                _check_on_board(number, "across_mm", defect.across_mm, self.width_mm)
        check_items(self, "ends_seen", count=2)
        check_items(self, "edges_seen", count=2)
        check_number(self, "missing_frames", 0)
        check_items(self, "hidden_mm")
        store(self, "hidden_mm", tuple(as_span("hidden_mm", span) for span in self.hidden_mm))
        if self.kinds_assessed is not None:
            check_items(self, "kinds_assessed", str)
        parts = {"colour": Colour, "grain": Grain, "shape": Shape, "grade": Grade, "cuts": CutPlan}
        for name, part_type in parts.items():
            if (part := getattr(self, name)) is not None and not isinstance(part, part_type):
                raise UsageError(f"{name} is {part!r}: give a {part_type.__name__}, or None")
        check_items(self, "notes", str)
        if self.size_px is not None:
            store(self, "size_px", as_numbers("size_px", self.size_px, 2))
        check_choice(self, "along", (*get_args(Axis), None))
        check_items(self, "other_faces", Board)
        check_choice(self, "mirrored", get_args(Mirror))
        check_number(self, "number_in_picture", 1)
        check_number(self, "boards_in_picture", self.number_in_picture)
        _check_outline(self)
        check_items(self, "doubts", str)

    @property
    def name(self) -> str:
        """The source and, if its picture shows several boards, which of them this is."""
        return board_name(self.source, self.number_in_picture, self.boards_in_picture)

    @property
    def faces(self) -> tuple[Board, ...]:
        """This face, followed by the piece's other faces."""
        return (self, *self.other_faces)


def board_name(source: str, number: int, count: int) -> str:
    return source if count == 1 else f"{source} (board {number} of {count})"


def _check_outline(result: Defect | Board) -> None:
    # The outlines that woodlens finds are long and are tuples already, so only other forms are checked point by point.
    points = result.outline_px
    if type(points) is not tuple or (points and type(points[0]) is not tuple):
        check_items(result, "outline_px")
        store(result, "outline_px", tuple(as_numbers("outline_px", point, 2) for point in result.outline_px))


def _check_both_or_neither(result: object, first: str, second: str) -> None:
    if (getattr(result, first) is None) != (getattr(result, second) is None):
        raise UsageError(f"only one of {first} and {second} is given: give both, or None for both")


def _check_on_board(number: int, name: str, span: Span | None, extent_mm: float) -> None:
    """Grading would pass over a defect that has no place on the board, and call the board clear."""
    if span is None:
        raise UsageError(f"defects.{number}.{name} is missing: on a board with a size, give it as [from, to]")
    if span[0] > extent_mm + _OVERHANG_MM or span[1] < -_OVERHANG_MM:
        raise UsageError(
            f"defects.{number}.{name} is {list(span)}, which is off a board of {extent_mm:g} mm: "
            "give both in millimetres, from the same corner"
        )


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {entry.name: _plain(getattr(value, entry.name)) for entry in fields(value) if entry.compare}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value
