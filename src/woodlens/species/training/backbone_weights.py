"""Loading a pretrained network, from Hugging Face by name or from a folder."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import timm
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors.torch import load_file
from timm.layers import resample_abs_pos_embed
from timm.models.vision_transformer import VisionTransformer

from woodlens.core import UsageError

_FILES = ("config.json", "model.safetensors")


def load_backbone(name: str, size: int, log: Callable[[str], None]) -> torch.nn.Module:
    """A timm network or a DINOv2, for square pictures of `size` pixels. Its `pretrained_cfg` has `mean` and `std`."""
    config_file, weights_file = (_fetch(name, file, log) for file in _FILES)
    try:
        config = json.loads(config_file.read_text(encoding="utf-8"))
        build = _dinov2 if config.get("model_type") == "dinov2" else _timm_network
        return build(config, weights_file, size).eval()
    except Exception as error:  # torch, timm and safetensors share no error class.
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise UsageError(f"{name}: not a timm or DINOv2 network, or a damaged one ({cause})") from error


def _fetch(name: str, file: str, log: Callable[[str], None]) -> Path:
    if Path(name).is_dir():
        if not Path(name, file).is_file():
            raise UsageError(f"{name}: a backbone's folder must hold {' and '.join(_FILES)}")
        return Path(name, file)
    try:
        if isinstance(cached := try_to_load_from_cache(name, file), str):
            return Path(cached)
        if file == _FILES[-1]:
            log(f"Downloading {name} from Hugging Face. This happens once.")
        return Path(hf_hub_download(name, file))
    except Exception as error:  # Which errors it raises depends on its HTTP client.
        raise UsageError(
            f"{name}: no such folder, and it could not be had from Hugging Face ({type(error).__name__}): "
            f"check the name and the connection, or give --backbone a folder with {' and '.join(_FILES)}"
        ) from error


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
