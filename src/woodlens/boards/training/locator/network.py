"""The locator's network, a small U-Net on MobileNetV4, and what it is trained to give."""

from functools import partial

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
BATCH_SIZE = 48
# Widths and heights of about one area. A picture that is wider than high is transposed before the network sees it.
_SIZES = ((256, 256), (224, 288), (192, 352), (160, 416), (96, 672))
# Channels at strides of 32, 16, 8, 4 and 2.
_ENCODER_WIDTHS, _DECODER_WIDTHS = (128, 96, 64, 32, 32), (96, 64, 32, 16, 16)
_RIM_PX = 2


class LocatorNet(nn.Module):
    """From pictures (batch x rows x columns x 3) to the logits of the maps that `locate/network.py` describes."""

    def __init__(self, *, pretrained: bool) -> None:
        super().__init__()
        parts = dict(timm_network(PRETRAINED, pretrained=pretrained).named_modules())
        stem = nn.Sequential(parts["conv_stem"], parts["bn1"])
        self.encoder = nn.ModuleList([stem, *(parts[f"blocks.{index}"] for index in range(4))])
        # Whether wood is a board or the bench depends on the whole picture.
        self.whole = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), nn.Conv2d(128, 64, 1), nn.ReLU(), nn.Conv2d(64, _DECODER_WIDTHS[0], 1)
        )
        inputs = (_DECODER_WIDTHS[0], *_DECODER_WIDTHS[:-1])
        self.laterals = nn.ModuleList(map(partial(_convolution, kernel=1), _ENCODER_WIDTHS, inputs, strict=True))
        self.decoder = nn.ModuleList(map(partial(_convolution, kernel=3), inputs, _DECODER_WIDTHS, strict=True))
        self.head = nn.Conv2d(_DECODER_WIDTHS[-1], len(MAPS), 1)

    def forward(self, pixels: Tensor) -> Tensor:
        if pixels.dtype == torch.uint8:
            pixels = (pixels.float() - INPUT_ZERO) / INPUT_SPREAD
        levels = [pixels.permute(0, 3, 1, 2)]
        for stage in self.encoder:
            levels.append(stage(levels[-1]))
        features = self.whole(levels[-1])
        for index, (lateral, stage) in enumerate(zip(self.laterals, self.decoder, strict=True)):
            coarser = functional.interpolate(features, scale_factor=2.0) if index else features
            features = stage(coarser + lateral(levels[-1 - index]))
        return self.head(features)


def locator_plan(materials: Materials) -> TrainingPlan:
    return TrainingPlan(
        partial(_make_batch, materials), _loss, lambda name: 1.2e-3 if name.startswith("encoder") else 3e-3
    )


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


def _convolution(inputs: int, outputs: int, *, kernel: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _make_batch(materials: Materials, rng: np.random.Generator) -> Batch:
    size = pick(rng, _SIZES)
    scenes = [draw_scene(rng, materials, size) for _ in range(BATCH_SIZE)]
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
