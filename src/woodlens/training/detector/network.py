"""The default detector's network: a shortened ResNet-18 under a small feature pyramid.

It has only dense convolutions, which 8-bit CPU kernels run several times faster per operation than depthwise ones.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from woodlens.boards.grid import BOX, FIRST_KIND, HEAT, NEUTRAL, PACKED_COLUMNS
from woodlens.training.detector.imagenet import timm_network

PRETRAINED = "resnet18.a1_in1k"
# Grey levels a unit of network input; wood varies less than ImageNet's photos do.
INPUT_SPREAD = 32.0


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


class DefectNet(nn.Module):
    """From packed pixels (batch x rows x columns/4 x 12) to the cells that `woodlens.boards.grid` describes."""

    def __init__(self, kind_count: int, *, pretrained: bool) -> None:
        super().__init__()
        resnet = timm_network(PRETRAINED, pretrained=pretrained)
        parts = dict(resnet.named_modules())
        stem = _packed_stem(parts["conv1"])
        self.encoder = nn.ModuleList([
            nn.Sequential(stem, parts["bn1"], nn.ReLU(inplace=True), nn.MaxPool2d(2), parts["layer1.0"]),
            parts["layer2"],
            parts["layer3"],
        ])  # fmt: skip
        self.from_coarse = _convolution(256, 128, (1, 1))
        # Cracks and pith run far along the board, so the coarsest level looks further that way.
        self.context = _convolution(128, 128, (5, 3), dilation_along=2)
        self.from_middle = _convolution(128, 128, (1, 1))
        self.middle = _convolution(128, 64, (3, 3))
        self.from_fine = _convolution(64, 64, (1, 1))
        self.fine = _convolution(64, 64, (3, 3))
        self.head = nn.Conv2d(64, FIRST_KIND + kind_count, 1)
        nn.init.normal_(self.head.weight, std=0.01)
        bias = torch.zeros(FIRST_KIND + kind_count)
        bias[HEAT], bias[BOX] = -4.0, math.log(3.0)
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


def network_input(pictures: Tensor) -> Tensor:
    """Pack a batch of levelled uint8 pictures (batch x rows x columns x 3) and centre it on zero."""
    batch, rows = pictures.shape[:2]
    return (pictures.reshape(batch, rows, -1, 3 * PACKED_COLUMNS).float() - NEUTRAL) / INPUT_SPREAD
