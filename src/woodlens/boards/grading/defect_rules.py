"""The rules that limit defects. Each picks some marks, measures them, and has a limit."""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from woodlens.boards.grading import marks as measures
from woodlens.boards.grading.marks import DIGITS, NOTHING, Mark, Measured
from woodlens.core import UNKNOWN, VOCABULARY, VOID, Board, is_knot

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Kinds = Annotated[list[str], Field(min_length=1)]
# Names that stand for several kinds.
ANY, KNOT = "any", "knot"


class Strict(BaseModel):
    """An unknown key is an error, so that a misspelling never becomes a rule that does nothing."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


def names_kind(names: Sequence[str], kind: str) -> bool:
    # A void is no flaw of the wood, so only a rule that names it applies to it.
    return kind in names or (ANY in names and kind != VOID) or (KNOT in names and is_knot(kind))


class Selection(Strict):
    kinds: Kinds
    except_kinds: list[str] = []
    # What "size" means here. The default is a knot's size as the file measures it, and otherwise the longest side.
    measure: Literal["size", "along", "across"] = "size"

    def covers(self, kind: str) -> bool:
        # Another scanner's plain "knot" could be of any kind, so every rule on knots holds for it.
        named = names_kind(self.kinds, kind) or (kind == KNOT and any(map(is_knot, self.kinds)))
        return named and not names_kind(self.except_kinds, kind)

    def size(self, mark: Mark) -> float:
        return float(getattr(mark, self.measure))


class Ignore(Selection):
    """Defects that no rule of the file sees."""

    below_mm: Amount = math.inf

    def hides(self, mark: Mark) -> bool:
        # Ignoring `unknown` also hides the kinds that woodlens once reported under that name, but not a user's own.
        covered = self.covers(mark.kind) or (mark.kind in VOCABULARY and self.covers(mark.counts_as))
        return covered and self.size(mark) < self.below_mm


class DefectRule(Selection):
    unit: ClassVar[str] = "mm"
    # Whether each defect passes or fails on its own.
    judges_each: ClassVar[bool] = False

    ignore_below_mm: Amount = 0
    # A defect is in a zone if any of it is.
    zone: Literal["ends", "between_ends", "edges", "between_edges"] | None = None
    zone_mm: Amount | None = None

    @model_validator(mode="after")
    def _zone_has_depth(self) -> Self:
        if (self.zone is None) != (self.zone_mm is None):
            raise ValueError("zone and zone_mm go together")
        return self

    def select(self, marks: Sequence[Mark], board: Board) -> list[Mark]:
        kinds = {kind for kind in {mark.counts_as for mark in marks} if self.covers(kind)}
        own = [mark for mark in marks if mark.counts_as in kinds and self.size(mark) >= self.ignore_below_mm]
        return [mark for mark in own if self._in_zone(mark, board)] if self.zone else own

    def assess(self, marks: Sequence[Mark], board: Board) -> Measured:
        raise NotImplementedError

    def limit(self, board: Board) -> float:
        raise NotImplementedError

    def explain(self, value: float, marks: Sequence[Mark]) -> str:
        """What was measured, as the start of a sentence that ends with the limit."""
        raise NotImplementedError

    @property
    def zone_words(self) -> str:
        side = "an end" if self.zone in ("ends", "between_ends") else "an edge"
        relation = "within" if self.zone in ("ends", "edges") else "more than"
        return (
            f", {relation} {self.zone_mm:g} mm {'of' if relation == 'within' else 'from'} {side}" if self.zone else ""
        )

    def _in_zone(self, mark: Mark, board: Board) -> bool:
        if self.zone in ("ends", "between_ends"):
            low, high, extent, seen = mark.start, mark.end, board.length_mm or 0, board.ends_seen
        else:
            low, high, extent, seen = mark.near, mark.far, board.width_mm or 0, board.edges_seen
        # Where the picture ends, the board does not: there is no zone on that side.
        first, last = ((self.zone_mm or 0) if side_seen else -math.inf for side_seen in seen)
        if self.zone in ("ends", "edges"):
            return low < first or round(extent - high, DIGITS) < last
        return high > first and round(extent - low, DIGITS) > last


class _Millimetres(DefectRule):
    """The limit is `width_factor` x the board's width + `max_mm`."""

    max_mm: Annotated[float, Field(allow_inf_nan=False)] | None = None
    width_factor: Amount = 0

    @model_validator(mode="after")
    def _has_limit(self) -> Self:
        if not self.width_factor and (self.max_mm is None or self.max_mm < 0):
            raise ValueError("give max_mm (zero or more), width_factor, or both")
        return self

    def limit(self, board: Board) -> float:
        return max(round(self.width_factor * (board.width_mm or 0) + (self.max_mm or 0), DIGITS), 0)


class _Windowed(DefectRule):
    per: Literal["metre", "board"] = "metre"

    @property
    def window(self) -> float:
        return 1000.0 if self.per == "metre" else math.inf

    def _where(self, marks: Sequence[Mark]) -> str:
        return f"on the {'worst metre' if self.per == 'metre' else 'board'} ({_stretch(marks)})"


class Size(_Millimetres):
    rule: Literal["size"]
    judges_each = True

    def assess(self, marks: Sequence[Mark], board: Board) -> Measured:
        return max(((self.size(mark), [mark]) for mark in marks), key=lambda each: each[0], default=NOTHING)

    def explain(self, value: float, marks: Sequence[Mark]) -> str:
        return describe(marks[0], value)


class NotAllowed(DefectRule):
    rule: Literal["not_allowed"]
    unit = "count"
    judges_each = True

    def assess(self, marks: Sequence[Mark], board: Board) -> Measured:
        return len(marks), marks

    def limit(self, board: Board) -> float:
        return 0

    def explain(self, value: float, marks: Sequence[Mark]) -> str:
        worst = max(marks, key=self.size)
        others = f" and {len(marks) - 1} more" if len(marks) > 1 else ""
        return describe(worst, self.size(worst)) + others


class Count(_Windowed):
    rule: Literal["count"]
    unit = "count"
    max: Annotated[int, Field(ge=0)]

    def assess(self, marks: Sequence[Mark], board: Board) -> Measured:
        return measures.most_in_window(marks, self.window, lambda _: 1)

    def limit(self, board: Board) -> float:
        return self.max

    def explain(self, value: float, marks: Sequence[Mark]) -> str:
        return f"{value:g} x {_words(marks)} {self._where(marks)}"


class SummedSize(_Millimetres, _Windowed):
    rule: Literal["summed_size"]

    def assess(self, marks: Sequence[Mark], board: Board) -> Measured:
        return measures.most_in_window(marks, self.window, self.size)

    def explain(self, value: float, marks: Sequence[Mark]) -> str:
        return f"{_words(marks)} sizes add up to {figure(value)} mm {self._where(marks)}"


class SummedLength(_Millimetres, _Windowed):
    rule: Literal["summed_length"]

    def assess(self, marks: Sequence[Mark], board: Board) -> Measured:
        return measures.longest_in_window(marks, self.window)

    def explain(self, value: float, marks: Sequence[Mark]) -> str:
        return f"{figure(value)} mm of {_words(marks)} {self._where(marks)}"


class Cluster(_Millimetres):
    rule: Literal["cluster"]
    gap_mm: Amount

    def assess(self, marks: Sequence[Mark], board: Board) -> Measured:
        return measures.largest_cluster(marks, self.gap_mm, self.size)

    def explain(self, value: float, marks: Sequence[Mark]) -> str:
        return f"a cluster of {len(marks)} x {_words(marks)} adds up to {figure(value)} mm ({_stretch(marks)})"


class Share(DefectRule):
    rule: Literal["length_share", "area_share"]
    unit = "%"
    max_percent: Amount

    def assess(self, marks: Sequence[Mark], board: Board) -> Measured:
        if self.rule == "length_share":
            covered = measures.covered_length(marks)[0]
        else:
            covered = sum(mark.along * mark.across for mark in marks) / (board.width_mm or 1)
        return round(100 * covered / (board.length_mm or 1), DIGITS), marks

    def limit(self, board: Board) -> float:
        return self.max_percent

    def explain(self, value: float, marks: Sequence[Mark]) -> str:
        return f"{_words(marks)} on {figure(value)}% of the {self.rule.removesuffix('_share')}"


def figure(value: float) -> str:
    """
    >>> figure(1240.0), figure(25.04)
    ('1,240', '25.04')
    """
    return f"{round(value, 2):,.10g}"


def describe(mark: Mark, size: float) -> str:
    return f"{_words([mark])} of {figure(size)} mm at {(mark.start + mark.end) / 2:,.0f} mm"


def _words(marks: Sequence[Mark]) -> str:
    kinds = sorted({mark.kind for mark in marks})
    return " and ".join("unknown defect" if kind == UNKNOWN else kind.replace("_", " ") for kind in kinds)


def _stretch(marks: Sequence[Mark]) -> str:
    return f"from {min(mark.start for mark in marks):,.0f} to {max(mark.end for mark in marks):,.0f} mm"
