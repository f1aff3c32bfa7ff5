"""One training run of a detector method: what it is given, what it returns, and each method's entry point.

The entry points import torch only when they are called, so that `woodlens methods` can list them without it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import DirectoryPath, Field, NonNegativeInt, PositiveFloat, PositiveInt

from woodlens.boards.detector.proposals import Weights
from woodlens.boards.training.examples import Example
from woodlens.boards.training.surfaces import read_surfaces
from woodlens.core import Log, UsageError, needs_extra
from woodlens.io import ModelFile
from woodlens.ml import Method
from woodlens.ml.training import Budget


@dataclass(frozen=True)
class TrainingRun:
    method: str
    examples: Sequence[Example]
    # All the kinds that the model is to know, in its order.
    kinds: tuple[str, ...]
    # The model to go on from, and those of its kinds that no label mentions, which must not be forgotten.
    start: ModelFile | None
    kept: Sequence[str]
    budget: Budget
    seed: int
    checkpoint: Path
    on_progress: Callable[[float], None]
    log: Log

    def part(self, begin: float, end: float) -> TrainingRun:
        """The part of the run between two shares of its budget, with a checkpoint of its own."""
        return replace(
            self,
            budget=self.budget.times(end - begin),
            checkpoint=self.checkpoint.with_stem(f"{self.checkpoint.stem}-{begin}") if begin else self.checkpoint,
            on_progress=lambda share: self.on_progress(begin + share * (end - begin)),
        )

    def start_of(self, *architectures: str) -> ModelFile | None:
        if self.start and (self.start.manifest.settings["architecture"] not in architectures or not self.start.arrays):
            theirs = self.start.manifest.method
            raise UsageError(f"{self.method} cannot go on from a {theirs} model: leave out --start, or change --method")
        return self.start


class Trained(NamedTuple):
    weights: Weights
    # For the manifest's record of the training, such as the number of steps.
    facts: dict[str, Any]


def check_installed(method: Method) -> None:
    """Fail at once without the `train` extra, and not after reading the data set."""
    if method.fit is not fit_percentile_blocks:
        with needs_extra("train"):
            import onnx, timm, torch, torchvision  # noqa: E401, F401, I001  # fmt: skip


def fit_default(
    run: TrainingRun,
    *,
    rate: PositiveFloat = 1.0,
    batch: Annotated[int, Field(ge=1, le=16)] = 1,
    surfaces: DirectoryPath | None = None,
    bark: DirectoryPath | None = None,
    retrain: bool = False,
) -> Trained:
    """`rate` multiplies the learning rate, and `batch` enlarges the batches for a GPU. The folders are those of
    `read_surfaces`. With `retrain`, the starting model only gives the first weights, and all its layers learn.
    """
    from woodlens.boards.training.default_detector import train_default

    return train_default(run, read_surfaces(surfaces, bark), rate=rate, batch=batch, retrain=retrain)


def fit_faster_rcnn(
    run: TrainingRun,
    *,
    backbone: str = "mobilenet",
    pretrained: bool = True,
    optimiser: Literal["adamw", "sgd"] = "adamw",
    turned: Annotated[float, Field(ge=0, le=1)] = 0.5,
) -> Trained:
    from woodlens.boards.training.faster_rcnn import train_faster_rcnn

    return train_faster_rcnn(run, backbone=backbone, pretrained=pretrained, optimiser=optimiser, turned=turned)


def fit_percentile_blocks(
    run: TrainingRun,
    *,
    block_px: Annotated[int, Field(ge=8, le=256)] = 32,
    hidden: str = "14-14",
    patience: NonNegativeInt = 100,
    iterations: PositiveInt = 1000,
    restarts: PositiveInt = 3,
) -> Trained:
    from woodlens.boards.training.percentile_blocks import train_blocks

    return train_blocks(run, block_px, hidden=hidden, patience=patience, iterations=iterations, restarts=restarts)
