"""Texture statistics from a frozen pretrained network, and a linear head."""

from woodlens.methods.backbones import FAST_BACKBONE
from woodlens.methods.by_input import ByInput
from woodlens.methods.recipe import Recipe
from woodlens.methods.table import Method

_SPECTRA = Recipe(("spectrum",), None, "linear")

METHODS = (
    Method(
        "default",
        "classifier",
        "A linear head on every layer of DINOv2 for photos, or on the derivative for spectra; fused for both",
        ByInput(Recipe(("embedding",), None, "linear"), _SPECTRA),
    ),
    Method(
        "fast",
        "classifier",
        "The default for photos on MobileNetV3: several times quicker, and less accurate",
        ByInput(Recipe(("embedding",), None, "linear", {"backbone": FAST_BACKBONE, "penalty": 0.1}), _SPECTRA),
    ),
)
