"""The most valuable pieces along one board, by dynamic programming. Lengths and positions are whole steps."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from woodlens.core import Array

# Plans whose values differ by less than this share are equally good.
_TOLERANCE = 1e-12
# Limits on the tables for one binding quantity, and on tables x options for several.
_MOST_TABLES, _MOST_WORK = 16, 256


class Option(NamedTuple):
    """A part, as the optimiser sees it."""

    shortest: int
    longest: int
    # Of the shortest piece; a longer one is worth more in proportion.
    value: float
    # Which of the reaches it must keep within.
    reach: int


class Cut(NamedTuple):
    option: int
    start: int
    end: int


class _Table(NamedTuple):
    # The most that the board is worth from each position on, and the same with a piece starting right there.
    best: Array
    starting: Array


def best_cuts(options: Sequence[Option], reaches: Sequence[Array], kerf: int, limits: Mapping[int, int]) -> list[Cut]:
    """`reaches[r][s]` is the furthest end of a piece that starts at `s`, and never falls as `s` grows.

    The plan is the best possible, unless too many of the `limits` on the options' counts bind to track them together.
    Then the pieces of those tracked so far are fixed where they are, and the rest of the board is planned round them.
    """
    left = dict(limits)
    fixed: list[Cut] = []
    reaches = [reach.copy() for reach in reaches]
    tracked: dict[int, int] = {}
    while True:
        usable = {index: option for index, option in enumerate(options) if left.get(index, 1) > 0 and option.value > 0}
        cuts = _best_within(usable, reaches, kerf, tracked)
        over = [index for index, count in Counter(cut.option for cut in cuts).items() if count > left.get(index, count)]
        if not over:
            return sorted(fixed + cuts, key=lambda cut: cut.start)
        index = max(over, key=lambda index: options[index].value / options[index].shortest)
        tables = math.prod(count + 1 for count in (*tracked.values(), left[index]))
        if tables * len(usable) <= _MOST_WORK or (not tracked and tables <= _MOST_TABLES):
            tracked[index] = left[index]
            continue
        for settled in tracked or [index]:
            for cut in [cut for cut in cuts if cut.option == settled][: left[settled]]:
                fixed.append(cut)
                for before in (reach[: cut.end + kerf] for reach in reaches):
                    np.minimum(before, cut.start - kerf, out=before)
            left[settled] = 0
        tracked = {}


def _best_within(
    options: Mapping[int, Option], reaches: Sequence[Array], kerf: int, counts: Mapping[int, int]
) -> list[Cut]:
    """The best plan with at most `counts` of some options, from one table for each way that those can stand."""
    rooms = [reach - np.arange(len(reach)) for reach in reaches]
    widest = [int(room.max(initial=0)) for room in rooms]
    options = {index: option for index, option in options.items() if option.shortest <= widest[option.reach]}
    if not options:
        return []

    def after(stock: tuple[int, ...], index: int) -> tuple[int, ...]:
        return tuple(count - (own == index) for own, count in zip(counts, stock, strict=True))

    def choices(stock: tuple[int, ...]) -> dict[int, tuple[Option, Array]]:
        following = {index: after(stock, index) for index in options}
        return {index: (options[index], tables[rest].best) for index, rest in following.items() if rest in tables}

    length = len(reaches[0])
    tables: dict[tuple[int, ...], _Table] = {}
    for stock in product(*(range(count + 1) for count in counts.values())):
        tables[stock] = _Table(np.zeros(2 * length + kerf + 1), np.zeros(length))
        _fill(tables[stock], list(choices(stock).values()), rooms, kerf)

    cuts, position, stock = [], 0, tuple(counts.values())
    while position < length and tables[stock].best[position] > 0:
        best, starting = tables[stock]
        start = position + int(np.argmax(starting[position:] >= best[position] * (1 - _TOLERANCE)))
        cuts.append(_first_cut(choices(stock), [int(room[start]) for room in rooms], start, kerf))
        position, stock = cuts[-1].end + kerf, after(stock, cuts[-1].option)
    return cuts


def _fill(table: _Table, choices: Sequence[tuple[Option, Array]], rooms: Sequence[Array], kerf: int) -> None:
    """Work back from the board's end. Each choice is an option, and the best values that can follow a piece of it."""
    best, starting = table
    # Positions less than a piece apart do not depend on each other, so a block of them is done at once.
    block = min((option.shortest for option, _ in choices), default=len(starting)) + kerf
    for last in range(len(starting), 0, -block):
        first = max(last - block, 0)
        here, room_here = starting[first:last], [room[first:last] for room in rooms]
        most_room = [int(room.max()) for room in room_here]
        for option, following in choices:
            if option.shortest <= most_room[option.reach]:
                room = room_here[option.reach]
                worth = _worth(option, following[first + kerf :], room)
                np.maximum(here, worth, out=here, where=room >= option.shortest)
        best[first:last] = np.maximum(np.maximum.accumulate(here[::-1])[::-1], best[last])


def _worth(option: Option, after: Array, room: Array) -> Array:
    """For each start in a block, a piece's value plus `after[end]`, the best of what follows it."""
    count = len(room)
    if option.longest == option.shortest:
        return after[option.shortest : option.shortest + count] + option.value
    rate, starts = option.value / option.shortest, np.arange(count)
    spans = np.minimum(room, option.longest) - option.shortest + 1
    # The worth is not used where the piece does not fit, and like spans are quicker.
    spans[spans < 1] = spans.max()
    ends = np.arange(option.shortest, option.shortest + int((starts + spans).max()))
    return _range_maxima(after[ends] + rate * ends, spans) - rate * starts


def _range_maxima(values: Array, spans: Array) -> Array:
    """The maximum of `values[i : i + spans[i]]` for each i, from two overlapping runs of a power of two."""
    maxima, levels = np.empty(len(spans)), np.frexp(spans)[1] - 1
    lowest = levels.min()
    for level in range(int(levels.max()) + 1):
        if level:
            values = np.maximum(values[: -(1 << level - 1)], values[1 << level - 1 :])
        if level >= lowest:
            (starts,) = (levels == level).nonzero()
            maxima[starts] = np.maximum(values[starts], values[starts + spans[starts] - (1 << level)])
    return maxima


def _first_cut(choices: Mapping[int, tuple[Option, Array]], rooms: Sequence[int], start: int, kerf: int) -> Cut:
    """The piece that the best plan from `start` begins with; of equals, the longest."""
    candidates = []
    for index, (option, following) in choices.items():
        lengths = np.arange(min(option.longest, rooms[option.reach]), option.shortest - 1, -1)
        if len(lengths):
            worths = following[start + kerf + lengths] + option.value / option.shortest * lengths
            choice = int(np.argmax(worths >= worths.max() * (1 - _TOLERANCE)))
            candidates.append((float(worths[choice]), Cut(index, start, start + int(lengths[choice]))))
    enough = max(worth for worth, _ in candidates) * (1 - _TOLERANCE)
    return max((cut for worth, cut in candidates if worth >= enough), key=lambda cut: cut.end)
