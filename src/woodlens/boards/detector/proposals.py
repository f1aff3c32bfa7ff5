"""What every detector architecture takes and gives, and merging its proposals into one detection a defect."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from woodlens.core import HOLES, Array, Picture, is_knot

Box = tuple[float, float, float, float]

SAME_OVERLAP = 0.5
SAME_INSIDE = 0.6
# A weaker piece lengthens a crack or pith only if it has this share of its score.
JOIN_SCORE = 0.7
# How much doubt about the kind lowers a score: 0 not at all, 1 in proportion.
KIND_WEIGHT = 0.5
# Training draws far more holes than real boards have, which would otherwise turn dark, round knots into holes.
_HOLE_PRIOR = 0.15
# Training shows the network little more of a board than this at a time.
LONGEST_SEEN_ROWS = 240

_BAND_ROWS = 256


class Detection(NamedTuple):
    """A defect in the pixels of the straightened board."""

    kind: str
    score: float
    box: Box
    # n x 2, within the box.
    outline: Array
    # That it is real. `Detector` sets this from the score.
    probability: float | None = None


# From a board that runs down its picture, and the lowest score to report.
Finder = Callable[[Picture, float], list[Detection]]
# From a batch of one input to its output.
Network = Callable[[Array], Array]


@dataclass(frozen=True)
class Weights:
    """What a detector method has learnt: everything that is needed to find defects."""

    kinds: tuple[str, ...]
    # `architecture`, and whatever that architecture needs to run its graphs and arrays.
    settings: dict[str, Any]
    graphs: dict[str, bytes] = field(repr=False)
    arrays: dict[str, Array] = field(repr=False)


@dataclass
class Proposal:
    """A possible defect, before it has been refined and its duplicates removed."""

    kind: str
    score: float
    box: Box
    # One a kind, where the network gives them.
    logits: Array | None = None


def choose_kinds(logits: Array, kinds: Sequence[str]) -> tuple[Array, Array]:
    """Each row's likeliest kind, and what the doubt about it leaves of a score."""
    odds = np.exp(logits) * [_HOLE_PRIOR if kind == "hole" else 1 for kind in kinds]
    return odds.argmax(axis=1), (odds.max(axis=1) / odds.sum(axis=1)) ** KIND_WEIGHT


def is_streak(kind: str) -> bool:
    """Whether a kind runs along the grain, as all but knots and holes do."""
    return not is_knot(kind) and kind not in HOLES


def merge(peaks: Iterable[Proposal], *, min_score: float) -> list[Proposal]:
    """One detection a defect: weaker peaks on the same defect are dropped, and the pieces of a long one joined."""
    kept: list[Proposal] = []
    # Looking only at neighbours along the board keeps the work in proportion to its length.
    bands: defaultdict[int, set[int]] = defaultdict(set)
    for peak in sorted(peaks, key=lambda peak: -peak.score):
        near = sorted(set().union(*(bands[band] for band in _bands(peak.box))))
        pieces = [index for index in near if _is_same_streak(kept[index], peak)]
        if pieces:
            owner = pieces[0]
            for piece in [peak, *(kept[index] for index in pieces[1:])]:
                kept[owner].box = _joined(kept[owner].box, piece.box)
                piece.score = 0.0
        elif any(_repeats(kept[index], peak) for index in near):
            continue
        else:
            owner = len(kept)
            kept.append(peak)
        for band in _bands(kept[owner].box):
            bands[band].add(owner)
    return [detection for detection in kept if detection.score >= min_score and detection.score > 0]


def lies_within(box: Box, other: Box) -> bool:
    """Whether most of `box` is inside `other`."""
    columns, rows = _shared(box, other)
    return min(columns, rows) > 0 and columns * rows > SAME_INSIDE * math.prod(_size(box))


def _bands(box: Box) -> range:
    return range(int(box[1] // _BAND_ROWS), int(box[3] // _BAND_ROWS) + 1)


def _joined(first: Box, second: Box) -> Box:
    return min(first[0], second[0]), min(first[1], second[1]), max(first[2], second[2]), max(first[3], second[3])


def _shared(first: Box, second: Box) -> tuple[float, float]:
    """The columns and rows that two boxes share; negative where they lie apart."""
    return min(first[2], second[2]) - max(first[0], second[0]), min(first[3], second[3]) - max(first[1], second[1])


def _size(box: Box) -> tuple[float, float]:
    return box[2] - box[0], box[3] - box[1]


def _repeats(strong: Proposal, weak: Proposal) -> bool:
    columns, rows = _shared(strong.box, weak.box)
    if columns <= 0 or rows <= 0 or not strong.score:
        return False
    areas = [width * height for width, height in (_size(strong.box), _size(weak.box))]
    alike = strong.kind == weak.kind or (is_knot(strong.kind) and is_knot(weak.kind))
    shared = columns * rows
    return shared > SAME_OVERLAP * (sum(areas) - shared) or (alike and shared > SAME_INSIDE * min(areas))


def _is_same_streak(strong: Proposal, weak: Proposal) -> bool:
    """Whether two pieces of a crack, resin pocket or the like lie in line and overlap."""
    if (
        strong.kind != weak.kind
        or not is_streak(weak.kind)
        or not strong.score
        or weak.score < JOIN_SCORE * strong.score
    ):
        return False
    columns, rows = _shared(strong.box, weak.box)
    # A shorter streak would have been seen whole, so these are two.
    if _size(strong.box)[1] + _size(weak.box)[1] - rows <= LONGEST_SEEN_ROWS:
        return False
    return rows > 0 and columns > 0.4 * min(_size(strong.box)[0], _size(weak.box)[0])
