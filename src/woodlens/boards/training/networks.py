"""The default detector's two networks, each on a shortened and narrowed ResNet-18.

They have only dense convolutions, which 8-bit CPU kernels run several times faster per operation than depthwise ones.
"""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from woodlens.boards.detector import refiner as refiner
from woodlens.boards.detector.grid import ANOMALY, BOX, HEAT, NEUTRAL, PACKED_COLUMNS, Channels
from woodlens.boards.training.backbones import timm_network

PRETRAINED = "resnet18.a1_in1k"
# Grey levels a unit of network input; wood varies less than ImageNet's photos do.
INPUT_SPREAD = 32.0
# Quarters of ResNet's channels that are kept, after its first layer and inside its blocks. Wood leaves many idle.
_FIRST_QUARTERS, _SECOND_QUARTERS = 2, 3
_FINE_WIDTH = 48


def _convolution(inputs: int, outputs: int, kernel: tuple[int, int], *, dilation_along: int = 1) -> nn.Sequential:
    padding = (kernel[0] // 2 * dilation_along, kernel[1] // 2)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=padding, dilation=(dilation_along, 1), bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def _packed_stem(original: nn.Conv2d) -> nn.Conv2d:
    """ResNet's first layer, stretched for pixels that are twice as fine across the board as along it.

    Four neighbouring pixels are packed into 12 channels, which suits the 8-bit kernels far better than 3.
    """
    stem = nn.Conv2d(3 * PACKED_COLUMNS, 64, (7, 3), stride=(2, 1), padding=(3, 1), bias=False)
    stretched = functional.interpolate(original.weight.detach(), size=(7, 14), mode="bilinear")[..., 1:-1] / 2
    stem.weight.data = stretched.reshape(64, 3, 7, 3, PACKED_COLUMNS).permute(0, 4, 1, 2, 3).reshape(64, -1, 7, 3)
    return stem


def _sized_stem(stem: nn.Conv2d) -> nn.Conv2d:
    """ResNet's first layer, with a fourth channel for a close-up's size."""
    stem.weight.data = torch.cat([stem.weight.data, 0.01 * torch.randn_like(stem.weight[:, :1])], dim=1)
    return stem


def _narrow(width: int, makers: Sequence[tuple[nn.Conv2d, nn.BatchNorm2d]], users: Sequence[nn.Conv2d]) -> None:
    """Keep the strongest channels of a tensor, in the layers that make it and in those that use it."""
    kept = torch.stack([norm.weight.abs() for _, norm in makers]).sum(dim=0).topk(width).indices
    for convolution, norm in makers:
        for values in (convolution.weight, norm.weight, norm.bias, norm.running_mean, norm.running_var):
            values.data = values.data[kept]  # type: ignore[union-attr]
    for convolution in users:
        convolution.weight.data = convolution.weight.data[:, kept]


def _encoder(make_stem: Callable[[nn.Conv2d], nn.Conv2d], quarters: int, *, pretrained: bool) -> nn.Sequential:
    """Three stages, each at half the resolution of the one before."""
    parts = dict(timm_network(PRETRAINED, pretrained=pretrained).named_modules())
    for name in ("layer1.0", "layer2.0", "layer2.1", "layer3.0", "layer3.1"):
        width = 32 if name == "layer1.0" else parts[name].conv1.out_channels * quarters // 4
        _narrow(width, [(parts[name].conv1, parts[name].bn1)], [parts[name].conv2])
    stem, first, second = make_stem(parts["conv1"]), parts["layer1.0"], parts["layer2.0"]
    _narrow(
        16 * quarters,
        [(stem, parts["bn1"]), (first.conv2, first.bn2)],
        [first.conv1, second.conv1, second.downsample[0]],
    )
    first_stage = nn.Sequential(stem, parts["bn1"], nn.ReLU(inplace=True), nn.MaxPool2d(2), first)
    return nn.Sequential(first_stage, parts["layer2"], parts["layer3"])


class DefectNet(nn.Module):
    """From packed pixels (batch x rows x columns/4 x 12) to the cells that `detector/grid.py` describes."""

    def __init__(self, channels: Channels, *, pretrained: bool) -> None:
        super().__init__()
        self.encoder = _encoder(_packed_stem, _FIRST_QUARTERS, pretrained=pretrained)
        self.from_coarse = _convolution(256, 128, (1, 1))
        # Cracks and pith run far along the board, so the coarsest level looks further that way.
        self.context = _convolution(128, 128, (5, 3), dilation_along=2)
        self.from_middle = _convolution(128, 128, (1, 1))
        self.middle = _convolution(128, _FINE_WIDTH, (3, 3))
        self.from_fine = _convolution(16 * _FIRST_QUARTERS, _FINE_WIDTH, (1, 1))
        self.fine = _convolution(_FINE_WIDTH, _FINE_WIDTH, (3, 3))
        self.head = nn.Conv2d(_FINE_WIDTH, channels.total, 1)
        nn.init.normal_(self.head.weight, std=0.01)
        bias = torch.zeros(channels.total)
        bias[HEAT], bias[ANOMALY], bias[BOX] = -4.0, -4.0, math.log(3.0)
        bias[channels.crack : channels.areas.start] = -4.0
        self.head.bias = nn.Parameter(bias)

    def forward(self, packed: Tensor) -> Tensor:
        return self.later_stages(self.first_stage(packed))

    def first_stage(self, packed: Tensor) -> Tensor:
        return self.encoder[0](packed.permute(0, 3, 1, 2))

    def later_stages(self, fine: Tensor) -> Tensor:
        middle = self.encoder[1](fine)
        coarse = self.from_coarse(self.encoder[2](middle))
        coarse = coarse + self.context(coarse)
        middle = self.middle(self.from_middle(middle) + functional.interpolate(coarse, scale_factor=2.0))
        fine = self.fine(self.from_fine(fine) + functional.interpolate(middle, scale_factor=2.0))
        # Box sides need more digits than bfloat16 has.
        with torch.autocast(fine.device.type, enabled=False):
            return self.head(fine.float()).permute(0, 2, 3, 1)


class RefinerNet(nn.Module):
    """From close-ups (batch x side x side x 4) to the answers that `detector/refiner.py` describes."""

    def __init__(self, kind_count: int, *, pretrained: bool) -> None:
        super().__init__()
        self.encoder = _encoder(_sized_stem, _SECOND_QUARTERS, pretrained=pretrained)
        self.head = nn.Conv2d(256, refiner.FIRST_KIND + kind_count, refiner.SIDE // 16)
        nn.init.normal_(self.head.weight, std=0.003)

    def forward(self, close_ups: Tensor) -> Tensor:
        features = functional.dropout(self.encoder(close_ups.permute(0, 3, 1, 2)), 0.15, self.training)
        return self.head(features).float().flatten(1)


def centred(pixels: Tensor) -> Tensor:
    return (pixels.float() - NEUTRAL) / INPUT_SPREAD


def network_input(pictures: Tensor) -> Tensor:
    """Pack a batch of levelled uint8 pictures (batch x rows x columns x 3) and centre it on zero."""
    batch, rows = pictures.shape[:2]
    return centred(pictures.reshape(batch, rows, -1, 3 * PACKED_COLUMNS))
