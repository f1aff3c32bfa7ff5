import numpy as np
import torch

from woodlens.boards.detector.grid import ANOMALY, NEUTRAL, Channels
from woodlens.boards.training.crops import Crop
from woodlens.boards.training.loss import Targets, detection_loss, make_targets
from woodlens.core import Region

CHANNELS = Channels(("crack",), ("stain", "unknown"))


def test_a_missed_stain_and_a_false_one_cost_far_more_than_their_share_of_the_cells():
    picture, stain = np.full((224, 416, 3), NEUTRAL, np.uint8), Region.from_box("stain", 80, 40, 104, 52)
    crops = [Crop(picture, [stain]), Crop(picture, [])]
    targets = Targets(*map(np.stack, zip(*(make_targets(crop, CHANNELS) for crop in crops), strict=True)))

    def loss(*patches):
        cells = torch.full((2, 56, 52, CHANNELS.total), -8.0)
        for row, column in patches:
            cells[0, row : row + 3, column : column + 3, ANOMALY] = 4
        return detection_loss(CHANNELS, cells, targets).item()

    right = loss((10, 10))
    assert loss() > right + 3
    assert loss((10, 10), (40, 40)) > right + 2
