"""The refiner's training data: enlarged crops of the first network's proposals, right and wrong, and of the labels."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from woodlens.boards.detector.grid import WoodColour, wood_colour
from woodlens.boards.detector.model import Detector
from woodlens.boards.detector.refiner import FIRST_KIND, REAL, SHIFT_UNIT, SHIFTS, close_up, reach, with_size
from woodlens.boards.training.camera_effects import CameraEffects
from woodlens.boards.training.examples import Example
from woodlens.boards.training.metrics import overlaps
from woodlens.boards.training.networks import centred
from woodlens.core import Array, Picture, ordered_map
from woodlens.ml.training import Batch, TrainingPlan

_BATCH = 64
_RATE = 2e-3
# Fewer than the first network gets: the kinds of knot rest on fine detail.
_SHARE_WITH_EFFECTS = 0.4
# A find counts as real from the first overlap with a label, and fully from the second.
_LOOSE, _TIGHT = 0.3, 0.6
_LABEL_WEIGHT, _FAINTEST_SCORE, _SURE_SCORE = 0.15, 0.1, 0.3


class _Board(NamedTuple):
    picture: Picture
    colour: WoodColour
    boxes: Array
    kinds: list[int]


def refiner_plan(examples: Sequence[Example], first: Detector, seed: int, rate: float, batch: int = 1) -> TrainingPlan:
    """What the starting model remembers of the kinds without labels stands in for their labels."""
    found = list(ordered_map(partial(_subjects, first), examples))
    subjects = [(board, box) for board, boxes, _ in found for box in boxes]
    weights = [weight for _, _, own in found for weight in own]
    cumulative, effects = np.cumsum(weights), CameraEffects(np.random.default_rng(seed))

    def make_batch(rng: np.random.Generator) -> Batch:
        chosen = np.searchsorted(cumulative, rng.random(_BATCH * batch) * cumulative[-1])
        views, targets = zip(*(_view(rng, effects, *subjects[index]) for index in chosen), strict=True)
        return torch.from_numpy(np.stack(views)), np.array(targets, np.float32)

    return TrainingPlan(
        make_batch, _loss, lambda name: rate * _RATE * (0.3 if name.startswith("head") else 1), to_input=centred
    )


def _subjects(first: Detector, example: Example) -> tuple[_Board, list[Array], list[float]]:
    """The board, the boxes to look at on it, and how often each."""
    picture, corner, zoom = example.board_at(first.scale)
    regions = [region for region in example.regions + example.remembered if region.kind in first.kinds]
    boxes = ((np.reshape([region.box for region in regions], (-1, 2, 2)) - corner) * zoom).reshape(-1, 4)
    board = _Board(picture, wood_colour(picture), boxes, [first.kinds.index(region.kind) for region in regions])
    finds = [find for find in first.detect(picture, min_score=_FAINTEST_SCORE) if find.kind in first.kinds]
    weights = [_LABEL_WEIGHT] * len(boxes) + [min(find.score / _SURE_SCORE, 1) ** 2 for find in finds]
    return board, [*boxes, *(np.array(find.box) for find in finds)], weights


def _view(rng: np.random.Generator, effects: CameraEffects, board: _Board, box: Array) -> tuple[Array, list[float]]:
    """A close-up, a little off and perhaps flipped, and the nearest label's overlap, kind and shifts."""
    size = box[2:] - box[:2]
    centre = (box[:2] + box[2:]) / 2 + size * rng.normal(0, 0.03, 2)
    corners = centre + np.outer([-0.5, 0.5], size * np.exp(rng.normal(0, 0.05, 2)))
    flips = rng.random(2) < 0.5
    shown = np.where(flips, corners[::-1], corners).ravel()
    picture = close_up(board.picture, shown, board.colour)
    if rng.random() < _SHARE_WITH_EFFECTS:
        picture = effects.apply(rng, picture)
    # The size is told a little wrong, as by a wrong scale.
    view = with_size(picture, shown * np.exp(rng.normal(0, 0.1)))
    if not len(board.boxes):
        return view, [0.0] * 6
    fits = overlaps(corners.ravel(), board.boxes)
    moves = board.boxes[fits.argmax()].reshape(2, 2) - corners
    shifts = np.where(flips, moves[::-1], moves) / (reach(shown) * SHIFT_UNIT)
    return view, [fits.max(), board.kinds[fits.argmax()], *shifts.ravel()]


def _loss(answers: Tensor, targets: Array) -> Tensor:
    overlap, kind, shifts = torch.as_tensor(targets, device=answers.device).split([1, 1, 4], dim=1)
    real = ((overlap[:, 0] - _LOOSE) / (_TIGHT - _LOOSE)).clamp(0, 1)
    kind_loss = functional.cross_entropy(
        answers[:, FIRST_KIND:], kind[:, 0].long(), reduction="none", label_smoothing=0.02
    )
    shift_loss = functional.smooth_l1_loss(answers[:, SHIFTS], shifts, reduction="none", beta=0.1)
    # A knot's width decides most grades, so the left and right sides count double.
    shift_loss = (2 * shift_loss[:, ::2] + shift_loss[:, 1::2]).mean(dim=1) / 2
    real_loss = functional.binary_cross_entropy_with_logits(answers[:, REAL], real)
    return ((real > 0) * (2 * kind_loss + shift_loss)).mean() + 0.7 * real_loss
