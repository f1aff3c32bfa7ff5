"""The batches, loss and learning rates that the detector trains with."""

from collections.abc import Sequence

import numpy as np
import torch

from woodlens.training.detector.crops import CropSampler
from woodlens.training.detector.examples import Example
from woodlens.training.detector.loss import Targets, detection_loss, make_targets
from woodlens.training.detector.network import network_input
from woodlens.training.loop import Batch, Lesson

BATCH = 16
# Rows x columns. Several shapes keep the network from counting on a picture's borders.
CROP_SHAPES = ((224, 256), (224, 256), (192, 288), (160, 352))
ENCODER_RATE, HEAD_RATE = 1.2e-3, 2e-3


def detector_lesson(examples: Sequence[Example], kinds: Sequence[str], seed: int, rate: float = 1.0) -> Lesson:
    sampler = CropSampler(examples, seed)

    def make_batch(rng: np.random.Generator) -> Batch:
        rows, columns = CROP_SHAPES[rng.integers(len(CROP_SHAPES))]
        pictures, regions = zip(*(sampler.crop(rng, rows, columns) for _ in range(BATCH)), strict=True)
        targets = [make_targets(marked, kinds, rows, columns) for marked in regions]
        return network_input(torch.from_numpy(np.stack(pictures))), Targets(*map(np.stack, zip(*targets, strict=True)))

    return Lesson(
        make_batch, detection_loss, lambda name: rate * (ENCODER_RATE if name.startswith("encoder") else HEAD_RATE)
    )
