"""Pretrained networks from timm, and Faster R-CNN's backbones, each brought to one map at an eighth of the window."""

import logging
from collections.abc import Sequence
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from woodlens.boards.detector.faster_rcnn import WINDOW
from woodlens.core import UsageError
from woodlens.ml.training import timm_weights

# timm lacks Inception V2, so V3 stands in for it.
TIMM_NAMES = {
    "mobilenet": "mobilenetv3_large_100.ra_in1k",
    "resnet-v2": "resnetv2_50.a1h_in1k",
    "inception": "inception_v3.tv_in1k",
    "inception-resnet-v2": "inception_resnet_v2.tf_in1k",
}
ZF_NET = "zf-net"
_STRIDE = 8


class ZFNet(nn.Module):
    """Zeiler and Fergus's five convolutions. It has no published weights here, so batch norm helps it start."""

    def __init__(self) -> None:
        super().__init__()

        def convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
            return [nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2), nn.BatchNorm2d(outputs), nn.ReLU()]

        self.early = nn.Sequential(*convolution(3, 96, 7, 2), nn.MaxPool2d(3, 2, 1), *convolution(96, 256, 5, 2))
        self.late = nn.Sequential(
            nn.MaxPool2d(3, 2, 1), *convolution(256, 384, 3), *convolution(384, 384, 3), *convolution(384, 256, 3)
        )

    def forward(self, pixels: Tensor) -> list[Tensor]:
        early = self.early(pixels)
        return [early, self.late(early)]


class Backbone(nn.Module):
    """The sum of the body's levels from an eighth down. At a sixteenth alone, a pin knot is half a cell."""

    out_channels = 96

    def __init__(self, name: str, *, pretrained: bool) -> None:
        super().__init__()
        self.body, strides = _body(name, pretrained=pretrained)
        self._wanted = [level for level, stride in enumerate(strides) if stride >= _STRIDE]
        if not self._wanted:
            raise UsageError(f"the backbone {name} has no level at an eighth of its input or coarser: choose another")
        self._margin = 0
        with torch.no_grad():
            levels = self.eval()._levels(torch.zeros(1, 3, WINDOW, WINDOW))
        # Inception's convolutions are unpadded. A margin makes up for the rim that they lose.
        level = min(range(len(levels)), key=lambda level: abs(strides[self._wanted[level]] - 16))
        stride = strides[self._wanted[level]]
        self._margin = max(WINDOW // stride - levels[level].shape[-1], 0) * stride // 2
        self.laterals = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(level.shape[1], self.out_channels, 1, bias=False), nn.BatchNorm2d(self.out_channels)
            )
            for level in levels
        )

    def forward(self, pixels: Tensor) -> Tensor:
        levels = zip(self.laterals, self._levels(pixels), strict=True)
        maps = [functional.interpolate(lateral(level), WINDOW // _STRIDE, mode="bilinear") for lateral, level in levels]
        return sum(maps[1:], maps[0]).relu()

    def fix_first_levels(self) -> None:
        """Stop training what comes before the first level in use: it is general, and the slowest to train."""
        if self._wanted[0]:
            self.eval().body(torch.zeros(1, 3, WINDOW, WINDOW))[self._wanted[0] - 1].sum().backward()
            for weights in self.body.parameters():
                weights.requires_grad_(weights.grad is None)
            self.zero_grad()

    def _levels(self, pixels: Tensor) -> list[Tensor]:
        levels = self.body(functional.pad(pixels, [self._margin] * 4) if self._margin else pixels)
        channels_last = getattr(self.body, "output_fmt", None) == "NHWC"
        return [levels[level].permute(0, 3, 1, 2) if channels_last else levels[level] for level in self._wanted]


def _body(name: str, *, pretrained: bool) -> tuple[nn.Module, Sequence[int]]:
    if name == ZF_NET:
        return ZFNet(), (8, 16)
    name = TIMM_NAMES.get(name, name).removeprefix("timm/")
    if not timm.is_model(name):
        offered = ", ".join([*TIMM_NAMES, ZF_NET])
        raise UsageError(f'there is no backbone named "{name}": choose from {offered}, or give a timm name')
    config = timm.get_pretrained_cfg(name.partition(".")[0])
    size = {"img_size": WINDOW} if config and config.fixed_input_size else {}
    body = timm_network(name, pretrained=pretrained, features_only=True, **size)
    return body, body.feature_info.reduction()  # type: ignore[union-attr, operator]


# It warns of the ImageNet classifier's weights, which a detector leaves out on purpose.
logging.getLogger("timm").setLevel(logging.ERROR)


def timm_network(name: str, *, pretrained: bool, **options: Any) -> nn.Module:
    try:
        weights = timm_weights(name) if pretrained else None
        return timm.create_model(name, pretrained=pretrained, pretrained_cfg_overlay=weights, **options)
    except UsageError:
        raise
    except Exception as error:  # timm, torch and safetensors share no error class.
        cause = f"{type(error).__name__}: {(str(error).splitlines() or [''])[0]}"
        raise UsageError(f"the network {name} could not be had from timm ({cause}): choose another backbone") from error
