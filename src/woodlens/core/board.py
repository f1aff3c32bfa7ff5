"""The result of inspecting, grading and cutting a board. Its fields are the keys of the JSON output.

Positions are millimetres: `along` from the leading end, `across` from one edge. They are None without a scale.
"""

from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal

from woodlens.core.kinds import defect_size
from woodlens.core.pictures import Array, Picture
from woodlens.core.scale import Axis

Span = tuple[float, float]
# Which of a second face's coordinates run opposite to the first face's.
Mirror = Literal["none", "across", "along", "both"]

LONGEST_MM = 100_000

# Notes that hold for a whole run, and so are told once.
NO_SCALE = "no scale, so no millimetres and no grade: give --scale (mm a pixel) or --width-mm"
SCALE_FROM_WIDTH = "the scale comes from the board's width, which takes the pixels to be square"


@dataclass(frozen=True)
class Defect:
    kind: str
    along_mm: Span | None
    across_mm: Span | None
    score: float = 1.0
    # A knot across the board, anything else by its longest side.
    size_mm: float | None = None
    # x0, y0, x1, y1 in the source's pixels.
    box_px: tuple[float, float, float, float] | None = None
    outline_px: tuple[tuple[float, float], ...] = field(default=(), repr=False)
    # n x 2 (x, y) in the board's `picture`. Not part of the JSON.
    outline_in_picture: Array | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.size_mm is None and self.along_mm and self.across_mm:
            length, width = (end - start for start, end in (self.along_mm, self.across_mm))
            object.__setattr__(self, "size_mm", round(defect_size(self.kind, along=length, across=width), 1))


@dataclass(frozen=True)
class Colour:
    """CIELAB of the clear wood, with the camera taken as sRGB."""

    lightness: float
    a: float
    b: float
    # Root mean square distance from the mean, over patches of about 11 mm.
    spread: float


@dataclass(frozen=True)
class Grain:
    # Millimetres across for every 100 along.
    slope_percent: float
    # The share of clear wood whose grain is within 5 degrees of that slope.
    straightness: float


@dataclass(frozen=True)
class Reason:
    """One rule that kept a board out of a better grade."""

    grade: str
    rule: str
    measured: float
    limit: float
    unit: str
    text: str
    # 0 is the board's own face, and 1 the first of `other_faces`.
    face: int = 0
    # Indices into that face's `defects`.
    defects: tuple[int, ...] = ()


@dataclass(frozen=True)
class Grade:
    name: str
    reasons: tuple[Reason, ...] = ()
    # What the rules ask about but nothing could see. The grade is provisional if there is any.
    not_assessed: tuple[str, ...] = ()
    provisional: bool = False
    rules: str = ""
    # Why a person should look at this board, a sentence a defect.
    review: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name} (provisional)" if self.provisional else self.name


@dataclass(frozen=True)
class Piece:
    part: str
    start_mm: float
    end_mm: float
    value: float


@dataclass(frozen=True)
class CutPlan:
    value: float
    pieces: tuple[Piece, ...]
    # The share of the board's length that becomes parts.
    yield_share: float
    waste_mm: float
    # What a piece's quality asks about but nothing could see.
    not_assessed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Board:
    source: str
    length_mm: float | None
    width_mm: float | None
    defects: tuple[Defect, ...] = ()
    # Both ends and both edges were seen, and no frame is missing.
    complete: bool = True
    # Leading and trailing.
    ends_seen: tuple[bool, bool] = (True, True)
    # At across 0 and at full width.
    edges_seen: tuple[bool, bool] = (True, True)
    missing_frames: int = 0
    # Stretches along the board where glare or blackness could hide a defect.
    hidden_mm: tuple[Span, ...] = ()
    # The kinds that the model can be trusted to find. None, as in another scanner's list, means all.
    kinds_assessed: tuple[str, ...] | None = None
    colour: Colour | None = None
    grain: Grain | None = None
    grade: Grade | None = None
    cuts: CutPlan | None = None
    # Assumptions that the figures rest on.
    notes: tuple[str, ...] = ()
    # The source's width and height, and the axis that the board runs along in it.
    size_px: tuple[int, int] | None = None
    along: Axis | None = None
    # The piece's other faces, each in its own coordinates, and how those lie against the first face's.
    other_faces: tuple[Board, ...] = ()
    mirrored: Mirror = "none"
    # The board alone, straightened to run down the picture. Not part of the JSON.
    picture: Picture | None = field(default=None, repr=False, compare=False)

    @property
    def faces(self) -> tuple[Board, ...]:
        return (self, *self.other_faces)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return _plain(self)


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {entry.name: _plain(getattr(value, entry.name)) for entry in fields(value) if entry.compare}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value
