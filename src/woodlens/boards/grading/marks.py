"""Defects as rules see them, and the measures that rules take of several together.

Every measure here grows, or stays, when a mark is added or enlarged. The cut optimiser relies on that.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

# Sums of tenths of a millimetre pick up binary noise, which must not tip a value over its limit.
DIGITS = 6


class Mark(NamedTuple):
    """A defect, in millimetres. `size` follows the rule file's way of measuring knots."""

    number: int
    kind: str
    # The kind that rules take it for.
    counts_as: str
    start: float
    end: float
    near: float
    far: float
    size: float

    @property
    def along(self) -> float:
        return round(self.end - self.start, DIGITS)

    @property
    def across(self) -> float:
        return round(self.far - self.near, DIGITS)


# A value, and the marks that make it up.
Measured = tuple[float, Sequence[Mark]]
NOTHING: Measured = (0.0, ())


def _worst(candidates: Sequence[Measured]) -> Measured:
    value, marks = max(candidates, key=lambda candidate: candidate[0], default=NOTHING)
    return round(value, DIGITS), marks


def most_in_window(marks: Sequence[Mark], window: float, weight: Callable[[Mark], float]) -> Measured:
    """The largest summed weight of the marks that one stretch of the board touches."""
    if window == math.inf:
        return _worst([(sum(map(weight, marks)), marks)])
    touching = _toucher(marks)
    groups = (touching(first.end, round(first.end + window, DIGITS)) for first in marks)
    return _worst([(sum(map(weight, group)), group) for group in groups])


def longest_in_window(marks: Sequence[Mark], window: float) -> Measured:
    """The largest summed length of marks within one stretch of the board. Only the part inside it counts."""
    if window == math.inf:
        return most_in_window(marks, window, lambda mark: mark.along)
    touching, candidates = _toucher(marks), []
    for start in [mark.start for mark in marks] + [mark.end - window for mark in marks]:
        group = [mark for mark in touching(start, start + window) if mark.end > start]
        candidates.append((sum(min(mark.end, start + window) - max(mark.start, start) for mark in group), group))
    return _worst(candidates)


def covered_length(marks: Sequence[Mark]) -> Measured:
    """The length of board that has at least one mark on it."""
    total, reached = 0.0, -math.inf
    for mark in sorted(marks, key=lambda mark: mark.start):
        total += max(mark.end - max(mark.start, reached), 0)
        reached = max(reached, mark.end)
    return _worst([(total, marks)])


def largest_cluster(marks: Sequence[Mark], gap: float, weight: Callable[[Mark], float]) -> Measured:
    """The largest summed weight of two or more marks that are linked by gaps of at most `gap`."""
    touching, placed, clusters = _toucher(marks), set(), []
    for seed in marks:
        if seed in placed:
            continue
        placed.add(seed)
        cluster = [seed]
        for member in cluster:
            near = touching(member.start - gap - 1, member.end + gap + 1)
            linked = [mark for mark in near if mark not in placed and _distance(member, mark) <= gap]
            placed.update(linked)
            cluster += linked
        if len(cluster) > 1:
            clusters.append((sum(map(weight, cluster)), cluster))
    return _worst(clusters)


def _distance(first: Mark, second: Mark) -> float:
    along = max(first.start - second.end, second.start - first.end, 0)
    return round(math.hypot(along, max(first.near - second.far, second.near - first.far, 0)), DIGITS)


def _toucher(marks: Sequence[Mark]) -> Callable[[float, float], list[Mark]]:
    """A function that lists the marks that reach `start` and begin before `end`."""
    ordered = sorted(marks, key=lambda mark: mark.start)
    starts = [mark.start for mark in ordered]
    longest = max((mark.end - mark.start for mark in marks), default=0) + 1

    def touching(start: float, end: float) -> list[Mark]:
        return [
            mark
            for mark in ordered[bisect_left(starts, start - longest) : bisect_left(starts, end)]
            if mark.end >= start
        ]

    return touching
