"""What a detector method is given to fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from woodlens.boards.grid import WORKING_SCALE
from woodlens.core.arrays import Array
from woodlens.core.errors import UsageError
from woodlens.io.model_file import Manifest, ModelFile
from woodlens.training.detector.examples import Example


@dataclass(frozen=True)
class Course:
    method: str
    examples: Sequence[Example]
    # All that the model is to know, in its order.
    kinds: Sequence[str]
    # The model to go on from, and those of its kinds that no label mentions, which must survive.
    start: ModelFile | None
    kept: Sequence[str]
    seconds: float
    seed: int
    checkpoint: Path
    on_progress: Callable[[float], None]
    tell: Callable[[str], None]

    def part(self, begin: float, end: float) -> "Course":
        """The stretch between two shares of the time, with a checkpoint of its own."""
        return replace(
            self,
            seconds=self.seconds * (end - begin),
            checkpoint=self.checkpoint.with_stem(f"{self.checkpoint.stem}-{begin}") if begin else self.checkpoint,
            on_progress=lambda share: self.on_progress(begin + share * (end - begin)),
        )

    def start_of(self, architecture: str) -> ModelFile | None:
        if self.start and (self.start.manifest.settings["architecture"] != architecture or not self.start.arrays):
            theirs = self.start.manifest.method
            raise UsageError(f"{self.method} cannot go on from a {theirs} model: leave out --start, or change --method")
        return self.start

    def model(
        self, settings: dict[str, Any], training: dict[str, Any], graph: bytes | None, arrays: dict[str, Array]
    ) -> ModelFile:
        manifest = Manifest(
            task="detector",
            method=self.method,
            classes=list(self.kinds),
            working_scale_mm=WORKING_SCALE,
            settings=settings,
            training=training,
        )
        return ModelFile(manifest, {"network": graph} if graph else {}, arrays)
