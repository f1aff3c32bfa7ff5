"""The networks that mark pores. Each maps batch x rows x columns x 3 to the logits `PORE` and `CORE`."""

import itertools

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

VGG16 = "vgg16.tv_in1k"
# Each of VGG-16's five stages: its width and its number of convolutions.
_VGG_STAGES = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))
# Pores cover a small share of a picture. A network that starts with this bias need not learn that first.
_FIRST_LOGIT = -2.5


def _convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(_convolution(width, width) for _ in range(depth)))

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.layers(maps)


class PoreNet(nn.Module):
    """A small U-Net that works at half resolution and below, and unfolds each last cell into 2 x 2 pixels."""

    def __init__(self) -> None:
        super().__init__()
        widths = (16, 48, 64, 96)
        self.down = nn.ModuleList([
            _convolution(3, 16, 4, 2),
            nn.Sequential(_convolution(16, 48, 4, 2), _Residual(48, 1)),
            nn.Sequential(_convolution(48, 64, 3, 2), _Residual(64, 2)),
            nn.Sequential(_convolution(64, 96, 3, 2), _Residual(96, 2), _Residual(96, 1)),
        ])  # fmt: skip
        self.narrow = nn.ModuleList(_convolution(wide, thin, 1) for thin, wide in itertools.pairwise(widths[1:]))
        self.up = nn.ModuleList(_Residual(width, 1) for width in widths[1:-1])
        self.unfold = nn.ConvTranspose2d(48, 16, 2, 2)
        self.fine = _convolution(16, 16)
        self.head = nn.Conv2d(16, 2 * 4, 3, padding=1)
        self.head.bias = nn.Parameter(torch.full((2 * 4,), _FIRST_LOGIT))

    def forward(self, pictures: Tensor) -> Tensor:
        levels = [pictures.permute(0, 3, 1, 2)]
        for stage in self.down:
            levels.append(stage(levels[-1]))
        maps = levels.pop()
        for narrow, up in zip(reversed(self.narrow), reversed(self.up), strict=True):
            maps = up(levels.pop() + functional.interpolate(narrow(maps), scale_factor=2.0))
        maps = self.fine(levels.pop() + self.unfold(maps))
        return functional.pixel_shuffle(self.head(maps), 2).permute(0, 2, 3, 1)


class SegNet(nn.Module):
    """VGG-16's 13 convolutions and their mirror image, which unpools by the stored indices.

    `narrowing` divides every width. One logit stands for the softmax over pore and background.
    """

    def __init__(self, narrowing: int = 1) -> None:
        super().__init__()
        self.encoder, self.decoder = nn.ModuleList(), nn.ModuleList()
        before = 3
        for full_width, depth in _VGG_STAGES:
            width = full_width // narrowing
            down = [_convolution(width if index else before, width) for index in range(depth)]
            last = _convolution(width, before) if self.encoder else nn.Conv2d(width, 1, 3, padding=1)
            self.encoder.append(nn.Sequential(*down))
            self.decoder.insert(0, nn.Sequential(*(_convolution(width, width) for _ in range(depth - 1)), last))
            before = width

    def start_from_imagenet(self) -> None:
        """Copy VGG-16's filters into a network of full width."""
        filters = (part for part in timm.create_model(VGG16, pretrained=True).modules() if isinstance(part, nn.Conv2d))
        for own in (part for part in self.encoder.modules() if isinstance(part, nn.Conv2d)):
            own.weight = next(filters).weight

    def forward(self, pictures: Tensor) -> Tensor:
        maps, choices = pictures.permute(0, 3, 1, 2), []
        for stage in self.encoder:
            maps, chosen = pool(stage(maps))
            choices.append(chosen)
        for stage in self.decoder:
            maps = stage(functional.interpolate(maps, scale_factor=2.0) * choices.pop())
        return maps.permute(0, 2, 3, 1)


def pool(maps: Tensor) -> tuple[Tensor, Tensor]:
    """2 x 2 maxima, and a mask of where each came from. torch's own unpooling cannot be exported to ONNX."""
    pooled = functional.max_pool2d(maps, 2)
    return pooled, (maps == functional.interpolate(pooled, scale_factor=2.0)).to(maps.dtype)
