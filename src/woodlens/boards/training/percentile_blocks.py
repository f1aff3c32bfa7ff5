"""Training the percentile detector on the grid of blocks that it will be shown."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np

from woodlens.boards.detector.model import PERCENTILE_BLOCKS
from woodlens.boards.detector.percentile_blocks import block_features
from woodlens.boards.detector.proposals import Weights
from woodlens.boards.training.examples import Example
from woodlens.boards.training.run import Trained, TrainingRun
from woodlens.core import Array, UsageError, ordered_map
from woodlens.io import fill_outline
from woodlens.ml import FEATURE_NAMES, Affine, Examples, Standardise, fit_stages, secant_mlp, stepwise

CLEAR, UNSURE = 0, -1
# A block shows a defect if that covers this share of it, or if it holds this share of the defect.
_OF_BLOCK, _OF_DEFECT = 0.4, 0.5
# Boards are nearly all clear wood, and a network that saw less of it than this reports defects everywhere.
_CLEAR_PER_DEFECT = 20
_MOST_OF_A_KIND = 500


def train_blocks(run: TrainingRun, block_px: int, **network: Any) -> Trained:
    """`network` holds the settings of `secant_mlp`."""
    if run.start:
        raise UsageError(f"{run.method} cannot go on from another model: leave out --start")
    started = time.monotonic()
    rows, labels = zip(*ordered_map(partial(_blocks, run.kinds, block_px), run.examples), strict=True)
    boards = np.unique([example.group for example in run.examples], return_inverse=True)[1]
    groups, every_label = np.repeat(boards, list(map(len, labels))), np.concatenate(labels)
    chosen = _sample(every_label, np.random.default_rng(run.seed))
    if not (every_label == CLEAR).any() or not (every_label > CLEAR).any():
        raise UsageError(f"blocks of {block_px} px must show both clear wood and defects: give --set block_px=16")
    taught, numbers = np.unique(every_label[chosen], return_inverse=True)
    classes = ("clear", *(run.kinds[label - 1] for label in taught[1:]))
    examples = Examples(np.concatenate(rows)[chosen], numbers, groups[chosen], classes, FEATURE_NAMES, run.seed)

    def out_of_time(done: float) -> bool:
        spent = (time.monotonic() - started) / run.budget.seconds
        run.on_progress(min(max(done, spent), 1))
        return spent >= 1

    fitted = fit_stages(examples, [stepwise, partial(secant_mlp, out_of_time=out_of_time, **network)])
    run.log(fitted.explanation)
    (scaling,) = (step for step in fitted.steps if isinstance(step, Standardise))
    selection, *layers = (step for step in fitted.steps if isinstance(step, Affine))
    arrays = {"mean": scaling.mean, "deviation": scaling.deviation, "limit": np.array(scaling.limit)}
    for number, layer in enumerate(layers):
        arrays[f"weights_{number}"] = layer.weights if number else layer.weights @ selection.weights
        arrays[f"bias_{number}"] = layer.bias
    settings = {"architecture": PERCENTILE_BLOCKS, "block_px": block_px, "layers": len(layers)}
    training = {"blocks": len(chosen), "explanation": fitted.explanation}
    return Trained(Weights(classes[1:], settings, {}, arrays), training)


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
