"""Training the percentile detector on the grid of blocks that it will be shown."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import cv2
import numpy as np

from woodlens.boards.architectures.blocks import ARCHITECTURE, block_features
from woodlens.core.arrays import Array
from woodlens.core.errors import UsageError
from woodlens.core.parallel import ordered_map
from woodlens.core.percentiles import FEATURE_NAMES
from woodlens.io.labels.masks import fill_outline
from woodlens.io.model_file import ModelFile
from woodlens.learners.fitted import Examples
from woodlens.learners.secant_mlp import secant_mlp
from woodlens.learners.stepwise import stepwise
from woodlens.methods.recipe import fit_stages
from woodlens.species.steps import Affine, Standardise
from woodlens.training.detector.course import Course
from woodlens.training.detector.examples import Example

CLEAR, UNSURE = 0, -1
# A block shows a defect if that covers this share of it, or if it holds this share of the defect.
_OF_BLOCK, _OF_DEFECT = 0.4, 0.5
# Boards are nearly all clear wood, and a network that saw less of it than this reports defects everywhere.
_CLEAR_PER_DEFECT = 20
_MOST_OF_A_KIND = 500


def train_blocks(course: Course, block_px: int, **network: Any) -> ModelFile:
    """`network` holds the settings of `secant_mlp`."""
    if course.start:
        raise UsageError(f"{course.method} cannot go on from another model: leave out --start")
    started = time.monotonic()
    rows, labels = zip(*ordered_map(partial(_blocks, course.kinds, block_px), course.examples), strict=True)
    boards = np.unique([example.group for example in course.examples], return_inverse=True)[1]
    groups, every_label = np.repeat(boards, list(map(len, labels))), np.concatenate(labels)
    chosen = _sample(every_label, np.random.default_rng(course.seed))
    if not (every_label == CLEAR).any() or not (every_label > CLEAR).any():
        raise UsageError(f"blocks of {block_px} px must show both clear wood and defects: give --set block_px=16")
    taught, numbers = np.unique(every_label[chosen], return_inverse=True)
    classes = ("clear", *(course.kinds[label - 1] for label in taught[1:]))
    examples = Examples(np.concatenate(rows)[chosen], numbers, groups[chosen], classes, FEATURE_NAMES, course.seed)

    def out_of_time(done: float) -> bool:
        spent = (time.monotonic() - started) / course.seconds
        course.on_progress(min(max(done, spent), 1))
        return spent >= 1

    fitted = fit_stages(examples, [stepwise, partial(secant_mlp, out_of_time=out_of_time, **network)])
    course.tell(fitted.explanation)
    (scaling,) = (step for step in fitted.steps if isinstance(step, Standardise))
    selection, *layers = (step for step in fitted.steps if isinstance(step, Affine))
    arrays = {"mean": scaling.mean, "deviation": scaling.deviation, "limit": np.array(scaling.limit)}
    for number, layer in enumerate(layers):
        arrays[f"weights_{number}"] = layer.weights if number else layer.weights @ selection.weights
        arrays[f"bias_{number}"] = layer.bias
    settings = {"architecture": ARCHITECTURE, "block_px": block_px, "layers": len(layers)}
    training = {"blocks": len(chosen), "explanation": fitted.explanation}
    return replace(course, kinds=classes[1:]).model(settings, training, None, arrays)


def _blocks(kinds: Sequence[str], block_px: int, example: Example) -> tuple[Array, Array]:
    """Each block's features, and its label: clear, unsure, or 1 more than the index of its kind."""
    board, corner = example.board()
    features = block_features(board, example.scale, block_px).astype(np.float32)
    labels, most = np.full(features.shape[:2], CLEAR), np.zeros(features.shape[:2])
    for region in example.regions:
        covered = np.zeros(board.shape[:2], np.uint8)
        fill_outline(covered, region.outline - corner, 255)
        shares = cv2.resize(covered, labels.shape[::-1], interpolation=cv2.INTER_AREA) / 255
        labels[(shares > 0) & (labels == CLEAR)] = UNSURE
        own = (shares > most) & (shares >= min(_OF_BLOCK, _OF_DEFECT * shares.sum(), shares.max()))
        labels[own], most[own] = kinds.index(region.kind) + 1, shares[own]
    return features.reshape(labels.size, -1), labels.ravel()


def _sample(labels: Array, rng: np.random.Generator) -> Array:
    def some(label: int, most: int) -> Array:
        return rng.permutation(np.flatnonzero(labels == label))[:most]

    defects = [some(label, _MOST_OF_A_KIND) for label in range(1, labels.max() + 1)]
    return np.concatenate([*defects, some(CLEAR, _CLEAR_PER_DEFECT * sum(map(len, defects)))])
