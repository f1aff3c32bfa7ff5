import torch
from torch import nn
from torch.nn import functional

from woodlens.pores.training.networks import SegNet, pool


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
