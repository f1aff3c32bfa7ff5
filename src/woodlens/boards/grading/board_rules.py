"""The rules that bound a property of the whole board: its size, colour or grain."""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from woodlens.boards.grading.defect_rules import Amount, Strict
from woodlens.core import Board

Level = Annotated[float, Field(allow_inf_nan=False)]


class Bound(NamedTuple):
    name: str
    unit: str
    is_minimum: bool
    limit: float
    # None where it could not be measured.
    value: float | None

    @property
    def is_broken(self) -> bool:
        return self.value is not None and (self.value < self.limit if self.is_minimum else self.value > self.limit)


class BoardRule(Strict):
    """Its keys are `min_` or `max_` and the name of a property."""

    @model_validator(mode="after")
    def _has_possible_limits(self) -> Self:
        limits = self._limits()
        if not limits:
            raise ValueError(
                f"give at least one of {', '.join(key for key in type(self).model_fields if key != 'rule')}"
            )
        for key, lowest in limits.items():
            if key.startswith("min_") and lowest > limits.get(f"max_{key[4:]}", lowest):
                raise ValueError(f"{key} is above max_{key[4:]}")
        return self

    def bounds(self, board: Board) -> Iterator[Bound]:
        for key, limit in self._limits().items():
            name, is_minimum = key[4:], key.startswith("min_")
            unit = "mm" if name.endswith("_mm") else "%" if name.endswith("_percent") else ""
            words = name.removesuffix("_mm").removesuffix("_percent")
            yield Bound(words, unit, is_minimum, limit, self._value(board, name, limit, is_minimum=is_minimum))

    def _limits(self) -> dict[str, float]:
        return {key: limit for key, limit in self if key != "rule" and limit is not None}

    def _value(self, board: Board, name: str, limit: float, *, is_minimum: bool) -> float | None:
        raise NotImplementedError


class BoardSize(BoardRule):
    rule: Literal["board_size"]
    min_length_mm: Amount | None = None
    max_length_mm: Amount | None = None
    min_width_mm: Amount | None = None
    max_width_mm: Amount | None = None

    def _value(self, board: Board, name: str, limit: float, *, is_minimum: bool) -> float | None:
        value = getattr(board, name)
        whole = all(board.ends_seen if name == "length_mm" else board.edges_seen)
        # A board that runs out of the picture is at least as large as what was seen.
        return value if whole or (value >= limit if is_minimum else value > limit) else None


class ColourRule(BoardRule):
    rule: Literal["colour"]
    min_lightness: Level | None = None
    max_lightness: Level | None = None
    min_a: Level | None = None
    max_a: Level | None = None
    min_b: Level | None = None
    max_b: Level | None = None
    max_spread: Amount | None = None

    def _value(self, board: Board, name: str, limit: float, *, is_minimum: bool) -> float | None:
        colour = board.colour
        # A camera without colour gives exactly grey, which says nothing of the wood's hue.
        return None if colour is None or (name in "ab" and colour.a == colour.b == 0) else getattr(colour, name)


class GrainRule(BoardRule):
    rule: Literal["grain"]
    max_slope_percent: Amount | None = None
    min_straightness: Annotated[float, Field(ge=0, le=1)] | None = None

    def _value(self, board: Board, name: str, limit: float, *, is_minimum: bool) -> float | None:
        return getattr(board.grain, name, None)
