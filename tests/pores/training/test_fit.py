import numpy as np
import torch
from torch import nn
from torch.nn import functional

from woodlens.pores.training.fit import SegNet, make_example, pool


def test_touching_pores_get_separate_cores():
    pores = np.zeros((128, 128), np.int32)
    pores[20:40, 20:40], pores[20:40, 40:60] = 1, 2
    targets = make_example(np.zeros((128, 128, 3), np.uint8), pores).targets
    assert (targets[30, [10, 30, 40, 50]] > 1).tolist() == [False, True, False, True]


def test_segnet_has_the_convolutions_of_vgg16_and_their_mirror():
    with torch.device("meta"):
        network = SegNet()
    widths = [part.out_channels for part in network.modules() if isinstance(part, nn.Conv2d)]
    assert widths[:13] == [64, 64, 128, 128, 256, 256, 256, 512, 512, 512, 512, 512, 512]
    assert widths[13:] == [*widths[11::-1], 1]


def test_unpooling_is_torchs():
    maps = torch.randn(1, 3, 8, 8, generator=torch.Generator().manual_seed(0))
    pooled, chosen = pool(maps)
    expected = functional.max_unpool2d(*functional.max_pool2d(maps, 2, return_indices=True), 2)
    assert torch.equal(functional.interpolate(pooled, scale_factor=2.0) * chosen, expected)
