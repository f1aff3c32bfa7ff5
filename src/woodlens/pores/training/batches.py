"""Batches of crops with their targets, and the loss."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from woodlens.core import Array, Picture
from woodlens.ml.training import Batch, TrainingPlan
from woodlens.pores.maps import CORE, PORE, WORKING_DIAMETER, levelled, resized

CROP, BATCH = 128, 8
# A core is the part of a pore that is deeper than this share of its deepest point.
_CORE_DEPTH = 0.4


class Example(NamedTuple):
    picture: Picture
    # uint8. 0 is wood, 1 a pore's rim, and from 2 up its core: the smaller the pore, the higher.
    targets: Array


def make_example(picture: Picture, pores: Array) -> Example:
    """From a picture and its pores, numbered from 1."""
    apart = pores > 0
    apart[1:] &= (pores[1:] == pores[:-1]) | (pores[:-1] == 0)
    apart[:, 1:] &= (pores[:, 1:] == pores[:, :-1]) | (pores[:, :-1] == 0)
    depth = cv2.distanceTransform(apart.view(np.uint8), cv2.DIST_L2, 5)
    deepest = np.ones(pores.max() + 1, np.float32)
    np.maximum.at(deepest, pores[apart], depth[apart])
    emphasis = np.clip(np.rint(WORKING_DIAMETER / deepest), 2, 6)
    is_core = depth > np.maximum(_CORE_DEPTH * deepest, np.minimum(1.2, deepest - 0.1))[pores]
    targets = np.where(is_core, emphasis[pores], pores > 0).astype(np.uint8)
    # Mirroring fills out a picture that is smaller than a crop.
    short = [(0, max(CROP - size, 0)) for size in pores.shape]
    return Example(np.pad(picture, [*short, (0, 0)], "symmetric"), np.pad(targets, short, "symmetric"))


def pore_lesson(examples: Sequence[Example], *, rate: float) -> TrainingPlan:
    areas = np.cumsum([example.targets.size for example in examples])

    def make_batch(rng: np.random.Generator) -> Batch:
        crops = [_crop(examples[index], rng) for index in np.searchsorted(areas, rng.random(BATCH) * areas[-1])]
        pictures, targets = map(np.stack, zip(*crops, strict=True))
        return torch.from_numpy(pictures), torch.from_numpy(targets)

    return TrainingPlan(make_batch, _loss, lambda _: rate)


def _crop(example: Example, rng: np.random.Generator) -> tuple[Array, Array]:
    # Small pores are enlarged to be measured, and then their photo's grain is coarse too.
    side = CROP if rng.random() < 0.65 else int(CROP / rng.uniform(1, 1.5))
    top, left = (rng.integers(size - side + 1) for size in example.targets.shape)
    picture, targets = (part[top : top + side, left : left + side] for part in example)
    picture = resized(picture, CROP / side)
    targets = cv2.resize(targets, (CROP, CROP), interpolation=cv2.INTER_NEAREST_EXACT)
    if rng.random() < 0.5:
        picture, targets = cv2.transpose(picture), cv2.transpose(targets)
    if (axis := int(rng.integers(-1, 3))) < 2:
        picture, targets = cv2.flip(picture, axis), cv2.flip(targets, axis)
    tones = (np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.25)) * 255).astype(np.uint8)
    saturation = 0 if rng.random() < 0.05 else rng.uniform(0.5, 1.4)
    mixing = (saturation * np.eye(3) + (1 - saturation) / 3) * np.exp(rng.normal(0, 0.18))
    return cv2.transform(levelled(cv2.LUT(picture, tones)), mixing) + np.float32(rng.normal(0, 0.2)), targets


def _loss(outputs: Tensor, targets: Tensor) -> Tensor:
    logits, targets = outputs.float(), targets.to(outputs.device).float()
    pores = targets.clamp(max=1)
    found = logits[..., PORE].sigmoid()
    dice = 1 - (2 * (found * pores).sum() + 1) / (found.sum() + pores.sum() + 1)
    loss = functional.binary_cross_entropy_with_logits(logits[..., PORE], pores) + 0.3 * dice
    if logits.shape[-1] > CORE:
        # A small pore counts as much in a count as a large one, so its few pixels weigh more.
        weights = (targets / 2).clamp(min=1)
        loss += 2 * functional.binary_cross_entropy_with_logits(logits[..., CORE], (targets > 1).float(), weights)
    return loss
