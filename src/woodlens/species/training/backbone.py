"""A frozen pretrained network as an ONNX graph from one picture to texture statistics of all its layers."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
import timm.layers
import torch
from onnxruntime.quantization import quantize_dynamic
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn

from woodlens.core import UsageError
from woodlens.ml.training import export_graph, quiet
from woodlens.species.training.backbone_weights import load_backbone

_ACTIVATIONS = (nn.ReLU, nn.ReLU6, nn.GELU, nn.SiLU, nn.Hardswish, timm.layers.GELU, timm.layers.GELUTanh)
# The first layers' maps cost the most to pool, and say the least.
_LARGEST_MAP = 56


class TexturePooling(nn.Module):
    """Pools over positions, since a texture is the same wherever it lies.

    Every block gives its channels' mean and spread, and every activation how strongly each unit fires.
    """

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network
        self.mean, self.std = (255 * torch.tensor(network.pretrained_cfg[key]) for key in ("mean", "std"))
        self.pooled: list[Tensor] = []
        if isinstance(network, VisionTransformer):
            for block in network.blocks:
                block.register_forward_hook(self._pool_tokens)
        else:
            for stage in network.feature_info:
                network.get_submodule(stage["module"]).register_forward_hook(self._pool_map)
        for module in network.modules():
            if isinstance(module, _ACTIVATIONS):
                module.register_forward_hook(self._pool_firing)

    def forward(self, pixels: Tensor) -> Tensor:
        """From 1 x size x size x 3 bytes of RGB to 1 x features."""
        self.pooled = []
        self.network.forward_features(((pixels.float() - self.mean) / self.std).permute(0, 3, 1, 2))
        return torch.cat(self.pooled, dim=1)

    def _pool_tokens(self, _module: nn.Module, _inputs: object, tokens: Tensor) -> None:
        # Normalised, so that the few very large tokens don't drown the rest.
        tokens = nn.functional.layer_norm(tokens, [self.network.embed_dim])
        self.pooled += [tokens[:, 0], *_moments(tokens)]

    def _pool_map(self, _module: nn.Module, _inputs: object, maps: Tensor) -> None:
        if maps.shape[2] <= _LARGEST_MAP:
            self.pooled += _moments(maps)

    def _pool_firing(self, _module: nn.Module, _inputs: object, firing: Tensor) -> None:
        # The root evens out rare and common patterns, as it does for a bag of visual words.
        if firing.ndim == 3 or (firing.ndim == 4 and 1 < firing.shape[2] <= _LARGEST_MAP):
            self.pooled.append(_mean(firing.relu()).sqrt())


def _moments(values: Tensor) -> list[Tensor]:
    mean = _mean(values)
    return [mean, (_mean(values * values) - mean * mean).relu().sqrt()]


def _mean(values: Tensor) -> Tensor:
    """Over positions. In ONNX Runtime, both of these ways are several times quicker than `Tensor.mean`."""
    if values.ndim == 4 and values.shape[2] == values.shape[3]:
        return nn.functional.adaptive_avg_pool2d(values, 1).flatten(1)
    # Tokens, or maps with their channels last.
    positions = values.flatten(0, -2)
    count = int(positions.shape[0])
    return torch.full((1, count), 1 / count) @ positions


def export_backbone(name: str, size: int, log: Callable[[str], None]) -> bytes:
    """The graph for square pictures of `size` pixels. A transformer's matrices are stored and run in 8 bits."""
    network = load_backbone(name, size, log)
    example = torch.zeros(1, size, size, 3, dtype=torch.uint8)
    try:
        with torch.no_grad():
            graph = export_graph(TexturePooling(network), example, free_axes=())
    except (RuntimeError, AttributeError, AssertionError) as error:
        cause = str(error).splitlines()[0]
        raise UsageError(f"{name}: this network can't be a backbone ({cause}): choose another") from error
    return _with_8_bit_matrices(graph) if isinstance(network, VisionTransformer) else graph


def _with_8_bit_matrices(graph: bytes) -> bytes:
    """Ranges are measured on each picture as it runs, so no sample pictures are needed."""
    with tempfile.TemporaryDirectory() as folder, quiet():
        result = Path(folder, "quantised.onnx")
        model = onnx.load_from_string(graph)
        quantize_dynamic(model, result, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True)
        return result.read_bytes()
