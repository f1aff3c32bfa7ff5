"""The most valuable pieces along one board, by dynamic programming. Lengths and positions are whole steps."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from woodlens.core.arrays import Array

# Plans whose values differ by less than this share are equally good.
_TOLERANCE = 1e-12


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


def best_cuts(options: Sequence[Option], reaches: Sequence[Array], kerf: int, limits: Mapping[int, int]) -> list[Cut]:
    """`reaches[r][s]` is the furthest end of a piece that starts at `s`, and never falls as `s` grows.

    The plan is the best possible unless it would exceed the `limits` on some options' counts. Then each such option
    keeps its most valuable pieces, and the rest of the board is planned again without it.
    """
    left = dict(limits)
    kept: list[Cut] = []
    reaches = [reach.copy() for reach in reaches]
    while True:
        usable = {index: option for index, option in enumerate(options) if left.get(index, 1) > 0 and option.value > 0}
        cuts = _unlimited(usable, reaches, kerf)
        over = [index for index, count in Counter(cut.option for cut in cuts).items() if count > left.get(index, count)]
        if not over:
            return sorted(kept + cuts, key=lambda cut: cut.start)
        index = max(over, key=lambda index: options[index].value / options[index].shortest)
        own = sorted((cut for cut in cuts if cut.option == index), key=lambda cut: cut.start - cut.end)
        for cut in own[: left.pop(index)]:
            kept.append(cut)
            for reach in reaches:
                before = reach[: cut.end + kerf]
                np.minimum(before, cut.start - kerf, out=before)
        left[index] = 0


def _unlimited(options: Mapping[int, Option], reaches: Sequence[Array], kerf: int) -> list[Cut]:
    if not options:
        return []
    length = len(reaches[0])
    rooms = [reach - np.arange(length) for reach in reaches]
    widest = [int(room.max(initial=0)) for room in rooms]
    options = {index: option for index, option in options.items() if option.shortest <= widest[option.reach]}
    if not options:
        return []

    # best[s] is the most that the board is worth from s on, and starting[s] the same with a piece starting right at s.
    best, starting = np.zeros(2 * length + kerf + 1), np.zeros(length)
    # Positions less than a piece apart do not depend on each other, so a block of them is done at once.
    block = min(option.shortest for option in options.values()) + kerf
    for last in range(length, 0, -block):
        first = max(last - block, 0)
        here, room_here = starting[first:last], [room[first:last] for room in rooms]
        most_room = [int(room.max()) for room in room_here]
        for option in options.values():
            if option.shortest <= most_room[option.reach]:
                room = room_here[option.reach]
                np.maximum(here, _worth(option, best[first + kerf :], room), out=here, where=room >= option.shortest)
        best[first:last] = np.maximum(np.maximum.accumulate(here[::-1])[::-1], best[last])

    cuts, position = [], 0
    while position < length and best[position] > 0:
        enough = best[position] * (1 - _TOLERANCE)
        start = position + int(np.argmax(starting[position:] >= enough))
        cuts.append(_first_cut(options, best[start + kerf :], [int(room[start]) for room in rooms], start))
        position = cuts[-1].end + kerf
    return cuts


def _worth(option: Option, after: Array, room: Array) -> Array:
    """For each start in a block, a piece's value plus `after[end]`, the best of what follows it."""
    count = len(room)
    if option.longest == option.shortest:
        return after[option.shortest : option.shortest + count] + option.value
    rate, starts = option.value / option.shortest, np.arange(count)
    spans = np.clip(room, option.shortest, option.longest) - option.shortest + 1
    ends = np.arange(option.shortest, option.shortest + int((starts + spans).max()))
    return _range_maxima(after[ends] + rate * ends, spans) - rate * starts


def _range_maxima(values: Array, spans: Array) -> Array:
    """The maximum of `values[i : i + spans[i]]` for each i, from two overlapping runs of a power of two."""
    maxima, levels = np.empty(len(spans)), np.frexp(spans)[1] - 1
    for level in range(int(levels.max()) + 1):
        if level:
            values = np.maximum(values[: -(1 << level - 1)], values[1 << level - 1 :])
        starts = np.flatnonzero(levels == level)
        maxima[starts] = np.maximum(values[starts], values[starts + spans[starts] - (1 << level)])
    return maxima


def _first_cut(options: Mapping[int, Option], after: Array, rooms: Sequence[int], start: int) -> Cut:
    """The piece that the best plan from `start` begins with; of equals, the longest."""
    candidates = []
    for index, option in options.items():
        lengths = np.arange(min(option.longest, rooms[option.reach]), option.shortest - 1, -1)
        if len(lengths):
            worths = after[lengths] + option.value / option.shortest * lengths
            choice = int(np.argmax(worths >= worths.max() * (1 - _TOLERANCE)))
            candidates.append((float(worths[choice]), Cut(index, start, start + int(lengths[choice]))))
    enough = max(worth for worth, _ in candidates) * (1 - _TOLERANCE)
    return max((cut for worth, cut in candidates if worth >= enough), key=lambda cut: cut.end)
