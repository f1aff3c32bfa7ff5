"""Untrained networks that stand in for the pretrained ones."""

import json

import timm
import torch
from safetensors.torch import save_file


def write_backbone(folder, architecture, **model_args):
    """Laid out as timm publishes them."""
    torch.manual_seed(0)
    network = timm.create_model(architecture, **model_args)
    folder.mkdir()
    config = {"architecture": architecture, "pretrained_cfg": network.pretrained_cfg, "model_args": model_args}
    (folder / "config.json").write_text(json.dumps(config))
    save_file(network.state_dict(), folder / "model.safetensors")
    return str(folder)
