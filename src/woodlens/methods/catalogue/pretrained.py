"""Texture statistics from a frozen pretrained network, and a linear head."""

from woodlens.methods.backbones import FAST_BACKBONE
from woodlens.methods.recipe import Recipe
from woodlens.methods.table import Method

METHODS = (
    Method(
        "default",
        "classifier",
        "Texture statistics from every layer of DINOv2, and a linear head",
        Recipe(("embedding",), None, "linear"),
    ),
    Method(
        "fast",
        "classifier",
        "The same on MobileNetV3: several times quicker, and less accurate",
        Recipe(("embedding",), None, "linear", {"backbone": FAST_BACKBONE, "penalty": 0.1}),
    ),
)
