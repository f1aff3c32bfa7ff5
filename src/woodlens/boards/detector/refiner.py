"""The refiner: a small network that corrects each proposal's kind, score and box from an enlarged crop of it.

Training and inspection both follow this file.
"""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from woodlens.boards.detector.grid import NEUTRAL, WoodColour, level
from woodlens.boards.detector.proposals import LONGEST_SEEN_ROWS, Network, Proposal, choose_kinds
from woodlens.core import HOLES, Array, Picture, is_knot

# Its name in model files.
GRAPH = "second_look"
SIDE = 64
# The outputs: a logit that the find is real and its box fits; how far to move each side, in eighths of the close-up's
# reach; and one logit a kind.
REAL, SHIFTS, FIRST_KIND = 0, slice(1, 5), 5
SHIFT_UNIT = 1 / 8
# Fainter finds are nearly all false, so they are not worth the time.
LEAST_SCORE = 0.15
# The first network's weight in choosing the kind.
_FIRST_WEIGHT = 0.3
_BATCH = 32
# A score is the two networks' geometric mean. Missing a hole or a knot of 9 mm costs more than a false alarm does,
# so their scores are raised by taking a higher root.
_POWER, _COSTLY_POWER, _BIG_COLUMNS = 0.5, 0.275, 26


def reach(box: Array) -> Array:
    """Pixels from a box's centre to its close-up's sides (x, y). They are negative where the box is given flipped."""
    size = box[2:] - box[:2]
    return 0.7 * size + np.copysign((5, 3), size)


def close_up(picture: Picture, box: Array, colour: WoodColour) -> Picture:
    centre, step = (box[:2] + box[2:]) / 2, reach(box) * 2 / SIDE
    (step_x, step_y), (x, y) = step.tolist(), (centre - 0.5 - step * (SIDE - 1) / 2).tolist()
    matrix, flags = np.array([[step_x, 0, x], [0, step_y, y]]), cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return level(cv2.warpAffine(picture, matrix, (SIDE, SIDE), flags=flags), colour)


def with_size(picture: Picture, box: Array) -> Array:
    """A close-up with a fourth channel, whose rows give its width and its length in turn."""
    sized = cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA)
    sized[::2, :, 3], sized[1::2, :, 3] = np.minimum(NEUTRAL + 40 * np.log(np.abs(reach(box)) / 20), 255)
    return sized


def _power(find: Proposal) -> float:
    is_big_knot = is_knot(find.kind) and find.box[2] - find.box[0] >= _BIG_COLUMNS
    return _COSTLY_POWER if is_big_knot or find.kind in HOLES else _POWER


def _is_worth_refining(find: Proposal, min_score: float) -> bool:
    can_pass = find.score >= LEAST_SCORE and find.score ** _power(find) >= min_score
    return can_pass and find.box[3] - find.box[1] <= LONGEST_SEEN_ROWS


def refine(
    network: Network,
    kinds: Sequence[str],
    picture: Picture,
    finds: Iterable[tuple[Proposal, WoodColour]],
    min_score: float,
) -> None:
    """Correct the finds in place, each given with its wood's colour. Those that cannot reach `min_score` are left."""
    worth = [(find, colour) for find, colour in finds if _is_worth_refining(find, min_score)]
    for first in range(0, len(worth), _BATCH):
        batch, colours = zip(*worth[first : first + _BATCH], strict=True)
        boxes = np.array([find.box for find in batch])
        views = [with_size(close_up(picture, box, colour), box) for box, colour in zip(boxes, colours, strict=True)]
        answers = network(np.stack(views))
        first_logits = np.array([find.logits for find in batch])
        logits = (1 - _FIRST_WEIGHT) * answers[:, FIRST_KIND:] + _FIRST_WEIGHT * first_logits
        likeliest, trust = choose_kinds(logits, kinds)
        trust = trust / (1 + np.exp(-answers[:, REAL]))
        for find, box, answer, kind, own in zip(batch, boxes, answers, likeliest, trust.tolist(), strict=True):
            find.kind = kinds[kind]
            find.box = tuple((box + (answer[SHIFTS].reshape(2, 2) * reach(box) * SHIFT_UNIT).ravel()).tolist())
            find.score = (find.score * own) ** _power(find)
