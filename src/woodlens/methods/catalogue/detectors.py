"""The default defect detector."""

from typing import Any

from woodlens.core.errors import needs_extra
from woodlens.io.model_file import ModelFile
from woodlens.methods.table import Method


def _fit_default(*arguments: Any, **options: Any) -> ModelFile:
    with needs_extra("train"):
        from woodlens.training.detector.train import train_default
    return train_default(*arguments, **options)


METHODS = (
    Method(
        "default",
        "detector",
        "A shortened ResNet-18 that marks each defect's centre, box, kind and outline",
        _fit_default,
    ),
)
