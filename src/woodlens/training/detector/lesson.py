"""The batches, loss and learning rates that the detector trains with."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from woodlens.training.detector.crops import CropSampler
from woodlens.training.detector.examples import Example
from woodlens.training.detector.foreign import draw_foreign, well_taught
from woodlens.training.detector.loss import Targets, detection_loss, make_targets
from woodlens.training.detector.network import network_input
from woodlens.training.loop import Batch, Lesson

# Crops a batch, rows and columns. Several shapes keep the network from counting on a picture's borders, and the small
# ones show it twice the defects for the same work.
BATCH_SHAPES = ((18, 224, 256), (16, 192, 352), (36, 224, 128), (42, 128, 192), (42, 128, 192))
SHARE_FOREIGN = 0.2
ENCODER_RATE, HEAD_RATE = 1.2e-3, 2e-3


def detector_lesson(examples: Sequence[Example], kinds: Sequence[str], seed: int, rate: float = 1.0) -> Lesson:
    sampler, foreign = CropSampler(examples, seed), partial(draw_foreign, taught=well_taught(examples))

    def make_batch(rng: np.random.Generator) -> Batch:
        count, rows, columns = BATCH_SHAPES[rng.integers(len(BATCH_SHAPES))]
        crops = [
            sampler.crop(rng, rows, columns, foreign if draw < SHARE_FOREIGN else None) for draw in rng.random(count)
        ]
        targets = zip(*(make_targets(crop, kinds) for crop in crops), strict=True)
        pictures = torch.from_numpy(np.stack([crop.picture for crop in crops]))
        return network_input(pictures), Targets(*map(np.stack, targets))

    return Lesson(
        make_batch, detection_loss, lambda name: rate * (ENCODER_RATE if name.startswith("encoder") else HEAD_RATE)
    )
