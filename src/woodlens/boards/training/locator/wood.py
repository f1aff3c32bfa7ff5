"""Fitting the classifier that tells wood from other surfaces: a linear model on a frozen, pretrained network."""

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from woodlens.boards.locate.wood import PATCH_SIDE, patch_features
from woodlens.boards.training.backbones import timm_network
from woodlens.boards.training.locator.materials import Materials
from woodlens.boards.training.locator.network import INPUT_SPREAD, INPUT_ZERO, PRETRAINED
from woodlens.boards.training.locator.scenes import draw_patch
from woodlens.core import Array
from woodlens.ml import OnnxNetwork
from woodlens.ml.training import export_graph, quantise

PATCHES = 12_000
_CALIBRATION_PATCHES = 128
# Features are divided by this many times their spread, which strengthens the penalty on the weights. That suits the few
# dozen photographs that the patches come from.
_SHRINKAGE = 10


class _TextureNet(nn.Module):
    """The pretrained network up to a stride of 16, as it is."""

    def __init__(self) -> None:
        super().__init__()
        parts = dict(timm_network(PRETRAINED, pretrained=True).named_modules())
        self.stages = nn.Sequential(*(parts[name] for name in ("conv_stem", "bn1", "blocks.0", "blocks.1", "blocks.2")))

    def forward(self, pixels: Tensor) -> Tensor:
        return self.stages(pixels.permute(0, 3, 1, 2))


def fit_wood_classifier(materials: Materials, seed: int) -> tuple[bytes, Array]:
    """The 8-bit graph, and the weights of its features followed by the bias."""
    rng = np.random.default_rng(seed)

    def patches(count: int) -> Array:
        """Every other one is wood."""
        return np.stack([draw_patch(rng, materials, PATCH_SIDE, is_wood=index % 2 == 0) for index in range(count)])

    graph = export_graph(_TextureNet(), torch.zeros(1, PATCH_SIDE, PATCH_SIDE, 3), free_axes=(0,))
    samples = ((patches(16).astype(np.float32) - INPUT_ZERO) / INPUT_SPREAD for _ in range(_CALIBRATION_PATCHES // 16))
    graph = quantise(graph, samples, byte_input=(1 / INPUT_SPREAD, INPUT_ZERO))
    network = OnnxNetwork(graph)
    features = np.vstack([patch_features(network, patches(20)) for _ in range(PATCHES // 20)])
    mean, spread = features.mean(axis=0), _SHRINKAGE * features.std(axis=0) + 1e-6
    model = LogisticRegression(max_iter=1000)
    model.fit((features - mean) / spread, np.arange(len(features)) % 2 == 0)
    weights = model.coef_[0] / spread
    return graph, np.append(weights, model.intercept_[0] - weights @ mean).astype(np.float32)
