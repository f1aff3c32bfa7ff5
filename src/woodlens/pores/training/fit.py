"""The networks that mark pores, and fitting them to masked photos and drawn end grain.

Each network maps batch x rows x columns x 3 to the logits `PORE` and `CORE`.
"""

import itertools
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from woodlens.core import Array, Picture
from woodlens.io import MaskedPhoto, load_model
from woodlens.ml.training import Batch, Budget, TrainingPlan, export, loop, timm_weights
from woodlens.pores.model import (
    CORE,
    PORE,
    SHIPPED_MODEL,
    STRIDE,
    WORKING_DIAMETER,
    PoreModel,
    PoreSettings,
    normalised,
    zoomed,
)
from woodlens.pores.segment import typical_diameter
from woodlens.pores.training.drawing import SIDE, draw_end_grain
from woodlens.pores.training.workflow import FittedPoreModel, PoreTrainingRun

# Each photo is also used smaller and larger, because the resolution that it is measured at is only estimated.
_ZOOMS = (0.7, 1.0, 1.4)
# Drawn softwood is added, as this share of the photos' area, so that a model of hardwoods finds no pores in pine.
_SOFTWOOD_SHARE = 0.08
_PAPER_PIXELS = 1600 * 1200
_CROP_SIDE, _BATCH_SIZE = 128, 8
# A core is the part of a pore that is deeper than this share of its deepest point.
_CORE_DEPTH = 0.4

VGG16 = "vgg16.tv_in1k"
# Each of VGG-16's five stages: its width and its number of convolutions.
_VGG_STAGES = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))
# Pores cover a small share of a picture. A network that starts with this bias need not learn that first.
_FIRST_LOGIT = -2.5


class PoreExample(NamedTuple):
    picture: Picture
    # uint8. 0 is wood, 1 a pore's rim, and from 2 up its core. A smaller pore's core has a higher value.
    targets: Array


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
        vgg = timm.create_model(VGG16, pretrained=True, pretrained_cfg_overlay=timm_weights(VGG16))
        filters = (part for part in vgg.modules() if isinstance(part, nn.Conv2d))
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


def fit_pore_net(run: PoreTrainingRun, *, from_scratch: bool) -> FittedPoreModel:
    torch.manual_seed(run.seed)
    network = PoreNet()
    if not from_scratch:
        export.load_weights(network, load_model(SHIPPED_MODEL, with_graphs=False).arrays)
    graph, steps = _train(network, run, rate=4e-3 if from_scratch else 7e-4)
    side, _ = _working_size(run.photos)
    # A network that has seen only a few photos has not learnt what is not a pore, so its confidence means little.
    settings = PoreSettings(working_side=side, calibrated=not from_scratch or not run.photos)
    return FittedPoreModel(PoreModel(graph, settings), steps, export.half_weights(network))


def fit_segnet(run: PoreTrainingRun, *, narrowing: int, imagenet: bool, alpha: float, beta: float) -> FittedPoreModel:
    """`alpha` and `beta` are in pixels of a 1600 x 1200 photo, as Wang and Zhao give them."""
    torch.manual_seed(run.seed)
    network = SegNet(narrowing)
    if imagenet:
        network.start_from_imagenet()
    graph, steps = _train(network, run, rate=min(1e-3 * narrowing, 5e-3))
    side, area = _working_size(run.photos)
    step = math.sqrt(area / _PAPER_PIXELS)
    settings = PoreSettings(working_side=side, least_area=alpha * step**2, erosion=beta * step, calibrated=False)
    return FittedPoreModel(PoreModel(graph, settings), steps, weights={})


def make_example(picture: Picture, pores: Array) -> PoreExample:
    """Make the training targets of a picture whose pores are numbered from 1."""
    apart = pores > 0
    apart[1:] &= (pores[1:] == pores[:-1]) | (pores[:-1] == 0)
    apart[:, 1:] &= (pores[:, 1:] == pores[:, :-1]) | (pores[:, :-1] == 0)
    depth = cv2.distanceTransform(apart.view(np.uint8), cv2.DIST_L2, 5)
    deepest = np.ones(pores.max() + 1, np.float32)
    np.maximum.at(deepest, pores[apart], depth[apart])
    emphasis = np.clip(np.rint(WORKING_DIAMETER / deepest), 2, 6)
    is_core = depth > np.maximum(_CORE_DEPTH * deepest, np.minimum(1.2, deepest - 0.1))[pores]
    targets = np.where(is_core, emphasis[pores], pores > 0).astype(np.uint8)
    # Mirroring fills out a picture that is smaller than a crop.
    short = [(0, max(_CROP_SIDE - size, 0)) for size in pores.shape]
    return PoreExample(np.pad(picture, [*short, (0, 0)], "symmetric"), np.pad(targets, short, "symmetric"))


def pool(maps: Tensor) -> tuple[Tensor, Tensor]:
    """2 x 2 maxima, and a mask of where each came from. torch's own unpooling cannot be exported to ONNX."""
    pooled = functional.max_pool2d(maps, 2)
    return pooled, (maps == functional.interpolate(pooled, scale_factor=2.0)).to(maps.dtype)


def _train(network: nn.Module, run: PoreTrainingRun, *, rate: float) -> tuple[bytes, int]:
    """Train in place. Returns the ONNX graph and the number of steps taken."""
    plan = _plan(_examples(run), rate=rate)
    with tempfile.TemporaryDirectory() as folder:
        checkpoint, budget = Path(folder, "checkpoint"), Budget(run.seconds)
        steps = loop.fit(
            network, plan, budget=budget, seed=run.seed, checkpoint=checkpoint, on_progress=run.on_progress
        )
    return export.export_graph(network, torch.zeros(1, 2 * STRIDE, 2 * STRIDE, 3), free_axes=(1, 2)), steps


def _working_zoom(photos: Sequence[MaskedPhoto]) -> float:
    """The zoom that brings the photos' pores to the working diameter."""
    diameters = [typical_diameter(photo.pores) for photo in photos if photo.pores.any()]
    return min(WORKING_DIAMETER / float(np.median(diameters)), 2.0) if diameters else 1.0


def _working_size(photos: Sequence[MaskedPhoto]) -> tuple[int, float]:
    """The photos' median shorter side and median area, in pixels at the working zoom."""
    shapes = [photo.pores.shape for photo in photos] or [(PoreSettings().working_side,) * 2]
    working = np.array(shapes) * _working_zoom(photos)
    return round(np.median(working.min(axis=1))), np.median(working.prod(axis=1))


def _examples(run: PoreTrainingRun) -> list[PoreExample]:
    examples, usual = [], _working_zoom(run.photos)
    for photo in run.photos:
        for zoom in _ZOOMS:
            picture = zoomed(photo.picture, usual * zoom)
            pores = cv2.resize(photo.pores, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
            examples.append(make_example(picture, pores))
    softwoods = round(_SOFTWOOD_SHARE * sum(example.targets.size for example in examples) / SIDE**2)
    examples += [make_example(*draw_end_grain(species, run.seed, porous=False)) for species in range(softwoods)]
    return examples + [make_example(*draw_end_grain(species, run.seed)) for species in range(run.drawn)]


def _plan(examples: Sequence[PoreExample], *, rate: float) -> TrainingPlan:
    areas = np.cumsum([example.targets.size for example in examples])

    def make_batch(rng: np.random.Generator) -> Batch:
        crops = [_crop(examples[index], rng) for index in np.searchsorted(areas, rng.random(_BATCH_SIZE) * areas[-1])]
        pictures, targets = map(np.stack, zip(*crops, strict=True))
        return torch.from_numpy(pictures), torch.from_numpy(targets)

    return TrainingPlan(make_batch, _loss, lambda _: rate)


def _crop(example: PoreExample, rng: np.random.Generator) -> tuple[Array, Array]:
    # Some crops are enlarged, because a photo with small pores is enlarged to be measured, which coarsens its grain.
    side = _CROP_SIDE if rng.random() < 0.65 else int(_CROP_SIDE / rng.uniform(1, 1.5))
    top, left = (rng.integers(size - side + 1) for size in example.targets.shape)
    picture, targets = (part[top : top + side, left : left + side] for part in example)
    picture = zoomed(picture, _CROP_SIDE / side)
    targets = cv2.resize(targets, (_CROP_SIDE, _CROP_SIDE), interpolation=cv2.INTER_NEAREST_EXACT)
    if rng.random() < 0.5:
        picture, targets = cv2.transpose(picture), cv2.transpose(targets)
    if (axis := int(rng.integers(-1, 3))) < 2:
        picture, targets = cv2.flip(picture, axis), cv2.flip(targets, axis)
    tones = (np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.25)) * 255).astype(np.uint8)
    saturation = 0 if rng.random() < 0.05 else rng.uniform(0.5, 1.4)
    mixing = (saturation * np.eye(3) + (1 - saturation) / 3) * np.exp(rng.normal(0, 0.18))
    return cv2.transform(normalised(cv2.LUT(picture, tones)), mixing) + np.float32(rng.normal(0, 0.2)), targets


def _loss(outputs: Tensor, targets: Tensor) -> Tensor:
    logits, targets = outputs.float(), targets.to(outputs.device).float()
    pores = targets.clamp(max=1)
    found = logits[..., PORE].sigmoid()
    dice = 1 - (2 * (found * pores).sum() + 1) / (found.sum() + pores.sum() + 1)
    loss = functional.binary_cross_entropy_with_logits(logits[..., PORE], pores) + 0.3 * dice
    if logits.shape[-1] > CORE:
        # A small pore matters as much to the count as a large one, so its few pixels are given more weight.
        weights = (targets / 2).clamp(min=1)
        loss += 2 * functional.binary_cross_entropy_with_logits(logits[..., CORE], (targets > 1).float(), weights)
    return loss


def _convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
