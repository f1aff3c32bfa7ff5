"""Loads a pretrained network, and exports it as an ONNX graph from a picture to texture statistics of all layers."""

import json
import tempfile
from pathlib import Path
from typing import Any

import onnx
import timm
import timm.layers
import torch
from onnxruntime.quantization import quantize_dynamic
from safetensors.torch import load_file
from timm.layers import resample_abs_pos_embed
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn

from woodlens.core import Log, UsageError
from woodlens.ml.training import download, export_graph, quiet

_ACTIVATIONS = (nn.ReLU, nn.ReLU6, nn.GELU, nn.SiLU, nn.Hardswish, timm.layers.GELU, timm.layers.GELUTanh)
# The first layers' maps cost the most to pool, and say the least.
_LARGEST_MAP = 56

_FILES = ("config.json", "model.safetensors")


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


def export_backbone(name: str, size: int, log: Log) -> bytes:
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


def load_backbone(name: str, size: int, log: Log) -> torch.nn.Module:
    """A timm network or a DINOv2, for square pictures of `size` pixels. Its `pretrained_cfg` has `mean` and `std`."""
    config_file, weights_file = _fetch(name, log)
    try:
        config = json.loads(config_file.read_text(encoding="utf-8"))
        build = _dinov2 if config.get("model_type") == "dinov2" else _timm_network
        return build(config, weights_file, size).eval()
    except Exception as error:  # torch, timm and safetensors share no error class.
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise UsageError(f"{name}: not a timm or DINOv2 network, or a damaged one ({cause})") from error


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


def _with_8_bit_matrices(graph: bytes) -> bytes:
    """Ranges are measured on each picture as it runs, so no sample pictures are needed."""
    with tempfile.TemporaryDirectory() as folder, quiet():
        result = Path(folder, "quantised.onnx")
        model = onnx.load_from_string(graph)
        quantize_dynamic(model, result, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True)
        return result.read_bytes()


def _fetch(name: str, log: Log) -> list[Path]:
    files = " and ".join(_FILES)
    if not Path(name).is_dir():
        return download(name, _FILES, log, way_out=f"give --backbone a folder with {files}")
    if not all(Path(name, file).is_file() for file in _FILES):
        raise UsageError(f"{name}: a backbone's folder must hold {files}")
    return [Path(name, file) for file in _FILES]


def _timm_network(config: dict[str, Any], weights_file: Path, size: int) -> torch.nn.Module:
    weights = config.get("pretrained_cfg", {}) | {"file": str(weights_file), "custom_load": False}
    arguments = config.get("model_args", {}) | ({"img_size": size} if weights.get("fixed_input_size") else {})
    return timm.create_model(config["architecture"], pretrained=True, pretrained_cfg_overlay=weights, **arguments)


def _dinov2(config: dict[str, Any], weights_file: Path, size: int) -> torch.nn.Module:
    """The makers publish DINOv2 with the transformers library's names for its weights. These are timm's."""
    published = load_file(weights_file)
    network = VisionTransformer(
        img_size=size,
        patch_size=config["patch_size"],
        embed_dim=config["hidden_size"],
        depth=config["num_hidden_layers"],
        num_heads=config["num_attention_heads"],
        init_values=1.0,
        num_classes=0,
        weight_init="skip",
    )
    grid = [size // config["patch_size"]] * 2
    weights = {
        "cls_token": published["embeddings.cls_token"],
        "pos_embed": resample_abs_pos_embed(published["embeddings.position_embeddings"], grid),
    }
    for kind in ("weight", "bias"):
        weights[f"patch_embed.proj.{kind}"] = published[f"embeddings.patch_embeddings.projection.{kind}"]
        weights[f"norm.{kind}"] = published[f"layernorm.{kind}"]
        for index in range(len(network.blocks)):
            ours, theirs = f"blocks.{index}", f"encoder.layer.{index}"
            parts = [published[f"{theirs}.attention.attention.{part}.{kind}"] for part in ("query", "key", "value")]
            weights[f"{ours}.attn.qkv.{kind}"] = torch.cat(parts)
            weights[f"{ours}.attn.proj.{kind}"] = published[f"{theirs}.attention.output.dense.{kind}"]
            for layer in ("norm1", "norm2", "mlp.fc1", "mlp.fc2"):
                weights[f"{ours}.{layer}.{kind}"] = published[f"{theirs}.{layer}.{kind}"]
            for branch in (1, 2):
                weights[f"{ours}.ls{branch}.gamma"] = published[f"{theirs}.layer_scale{branch}.lambda1"]
    network.load_state_dict(weights)
    network.pretrained_cfg = {"mean": timm.data.IMAGENET_DEFAULT_MEAN, "std": timm.data.IMAGENET_DEFAULT_STD}  # type: ignore[assignment]
    return network
