"""Methods that find defects. Each takes a `Course` and returns a model file."""

from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from woodlens.core.errors import needs_extra
from woodlens.io.model_file import ModelFile
from woodlens.methods.table import Method, find_method

if TYPE_CHECKING:
    from woodlens.training.detector.course import Course


def trainable(name: str) -> Method:
    """The method, once it is known to be installed: reading a data set takes a while."""
    method = find_method(name, "detector")
    if method.fit is not percentile_blocks:
        with needs_extra("train"):
            for module in ("torch", "torchvision", "timm", "onnx"):
                import_module(module)
    return method


def centre_net(course: "Course", *, rate: PositiveFloat = 1.0) -> ModelFile:
    from woodlens.training.detector.train import train_default

    return train_default(course, rate=rate)


def faster_rcnn(
    course: "Course",
    *,
    backbone: str = "mobilenet",
    pretrained: bool = True,
    optimiser: Literal["adamw", "sgd"] = "adamw",
    turned: Annotated[float, Field(ge=0, le=1)] = 0.5,
) -> ModelFile:
    from woodlens.training.detector.faster_rcnn import train_faster_rcnn

    return train_faster_rcnn(course, backbone=backbone, pretrained=pretrained, optimiser=optimiser, turned=turned)


def percentile_blocks(
    course: "Course",
    *,
    block_px: Annotated[int, Field(ge=8, le=256)] = 32,
    hidden: str = "14-14",
    patience: NonNegativeInt = 100,
    iterations: PositiveInt = 1000,
    restarts: PositiveInt = 3,
) -> ModelFile:
    from woodlens.methods.detector_blocks import train_blocks

    return train_blocks(course, block_px, hidden=hidden, patience=patience, iterations=iterations, restarts=restarts)


METHODS = (
    Method(
        "default",
        "detector",
        "A shortened ResNet-18 that marks each defect's centre, box, kind and outline",
        centre_net,
    ),
    Method(
        "faster-rcnn",
        "detector",
        "Fan, Liu et al.: Faster R-CNN on an exchangeable backbone, with rotations",
        faster_rcnn,
    ),
    Method(
        "percentile-mlp", "detector", "Khoury Junior et al.: classified blocks, joined into defects", percentile_blocks
    ),
)
