"""The locator's network, a small U-Net on MobileNetV4, and what it is trained to give."""

from functools import partial
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from woodlens.boards.locate.network import MAP_STRIDE, MAPS
from woodlens.boards.training.backbones import timm_network
from woodlens.boards.training.locator.materials import Materials
from woodlens.boards.training.locator.scenes import Scene, draw_scene
from woodlens.boards.training.locator.textures import coverage, pick
from woodlens.core import Array
from woodlens.ml.training import Batch, TrainingPlan

PRETRAINED = "mobilenetv4_conv_small.e2400_r224_in1k"
# The grey level that the network takes as zero, and the grey levels in one unit of its input.
INPUT_ZERO, INPUT_SPREAD = 120, 58.0
# Widths and heights of about one area. A picture that is wider than high is transposed before the network sees it.
_SIZES = ((192, 192), (160, 224), (160, 224), (128, 288), (96, 384))
# Channels at strides of 32, 16, 8 and 4.
_ENCODER_WIDTHS, _DECODER_WIDTHS = (128, 96, 64, 32), (96, 64, 32, 24)
_RIM_PX = 2


class LocatorNet(nn.Module):
    """From pictures (batch x rows x columns x 3) to the logits of the maps that `locate/network.py` describes."""

    def __init__(self, *, pretrained: bool) -> None:
        super().__init__()
        parts: dict[str, Any] = dict(timm_network(PRETRAINED, pretrained=pretrained).named_modules())
        # The first two stages are general and the slowest to train, so they stay as they are.
        first, second = ([(block.conv, block.bn1) for block in parts[name]] for name in ("blocks.0", "blocks.1"))
        fixed = [_fixed([(parts["conv_stem"], parts["bn1"]), *first]), _fixed(second)]
        self.encoder = nn.ModuleList([*fixed, parts["blocks.2"], parts["blocks.3"]])
        # Whether wood is a board or the bench depends on the whole picture.
        self.whole = nn.Sequential(nn.Conv2d(2 * 128, 64, 1), nn.ReLU(), nn.Conv2d(64, _DECODER_WIDTHS[0], 1))
        self.laterals, self.decoder = nn.ModuleList(), nn.ModuleList()
        for level, width in enumerate(_DECODER_WIDTHS):
            inputs = _DECODER_WIDTHS[max(level - 1, 0)]
            lateral = _convolution(_ENCODER_WIDTHS[level], inputs, kernel=1)
            # Fine detail starts faint, so that training first learns to use the coarse levels, which know what wood is.
            nn.init.constant_(lateral[1].weight, 0.1 if level > 1 else 1.0)  # type: ignore[arg-type]
            self.laterals.append(lateral)
            self.decoder.append(_convolution(inputs, width, kernel=3))
        self.head = nn.Sequential(nn.Conv2d(_DECODER_WIDTHS[-1], 4 * len(MAPS), 1), nn.PixelShuffle(2))

    def forward(self, pixels: Tensor) -> Tensor:
        if pixels.dtype == torch.uint8:
            pixels = (pixels.float() - INPUT_ZERO) / INPUT_SPREAD
        levels = [pixels.permute(0, 3, 1, 2)]
        for stage in self.encoder:
            levels.append(stage(levels[-1]))
        coarsest = levels[-1]
        features = self.whole(torch.cat([coarsest.mean((2, 3), True), coarsest.amax((2, 3), True) / 4], dim=1))
        for index, (lateral, stage) in enumerate(zip(self.laterals, self.decoder, strict=True)):
            coarser = functional.interpolate(features, scale_factor=2.0) if index else features
            features = stage(coarser + lateral(levels[-1 - index]))
        return self.head(features)


def locator_plan(materials: Materials, batch_size: int) -> TrainingPlan:
    return TrainingPlan(partial(_make_batch, materials, batch_size), _loss, _peak_rate)


def _peak_rate(name: str) -> float:
    # The pretrained weights are small, about 0.04, so a usual rate would soon overwrite them.
    return 2.5e-4 if name.startswith("encoder") else 8e-3 if name.startswith("head") else 2e-3


def target_maps(scene: Scene) -> Array:
    """The share of each cell that is board, and that is a board's core, from 0 to 255."""
    height, width = scene.picture.shape[:2]
    board, core = np.zeros((2, height, width), np.float32)
    for outline in scene.outlines:
        cover = coverage((width, height), outline)
        board = np.minimum(board + cover, 1)
        core = np.maximum(core * (1 - cover), cv2.erode(cover, np.ones((2 * _RIM_PX + 1,) * 2, np.uint8)))
    size = (width // MAP_STRIDE, height // MAP_STRIDE)
    cells = [cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (board, core)]
    return np.stack([cv2.convertScaleAbs(each, alpha=255) for each in cells])


def _fixed(layers: list[tuple[nn.Conv2d, nn.BatchNorm2d]]) -> nn.Sequential:
    """Convolutions that are not trained, each with its batch norm folded in."""
    fused = [nn.utils.fuse_conv_bn_eval(convolution.eval(), norm.eval()) for convolution, norm in layers]
    return nn.Sequential(*(part for each in fused for part in (each, nn.ReLU(inplace=True)))).requires_grad_(False)


def _convolution(inputs: int, outputs: int, *, kernel: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _make_batch(materials: Materials, batch_size: int, rng: np.random.Generator) -> Batch:
    size = pick(rng, _SIZES)
    scenes = [draw_scene(rng, materials, size) for _ in range(batch_size)]
    pictures, targets = np.stack([scene.picture for scene in scenes]), np.stack(list(map(target_maps, scenes)))
    return torch.from_numpy(pictures), torch.from_numpy(targets)


def _loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy that counts most near an edge, and Dice's loss so that a small board counts like a large one."""
    logits, wanted = logits.float(), targets.to(logits.device, non_blocking=True) / 255
    near_edge = functional.max_pool2d(wanted, 5, 1, 2) + functional.max_pool2d(-wanted, 5, 1, 2)
    entropy = functional.binary_cross_entropy_with_logits(logits, wanted, 1 + 4 * near_edge)
    found = logits.sigmoid()
    dice = (found - wanted).square().sum((2, 3)) / ((found.square() + wanted.square()).sum((2, 3)) + 200)
    return entropy + 0.5 * dice.mean()
