"""The options that training, evaluating and comparing detectors share, and reading their data."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from woodlens.boards.camera import USUAL_WIDTH_MM, Camera, describe_camera
from woodlens.boards.detector.model import Detector
from woodlens.boards.inspection import Inspector
from woodlens.boards.training.examples import TRAINING_SCALE, Example, load_example
from woodlens.boards.training.metrics import ScoredPicture
from woodlens.core import (
    Axis,
    Board,
    InputError,
    LabelledPicture,
    LabelSet,
    Scale,
    ScaleLike,
    Split,
    UsageError,
    attempt,
    map_with_progress,
    ordered_map,
)
from woodlens.io import PathLike, read_labels
from woodlens.ml import RunOptions
from woodlens.ml.training import Budget

# AP needs the detections far under a model's own threshold.
LOWEST_SCORE = 0.01


@dataclass(frozen=True, kw_only=True)
class DetectorOptions(RunOptions):
    # As for `inspect`.
    scale: ScaleLike | None = None
    width_mm: float | None = None
    along: Axis | None = None
    # As for `read_labels`.
    label_format: str | None = None
    unlabelled_are_clear: bool = False
    rename: Mapping[str, str] = field(default_factory=dict)
    # How long each method trains. Reading and scoring come on top.
    minutes: float = 10
    # In place of `minutes`, for a run that is the same on every machine.
    steps: int | None = None
    # For `evaluate`: leave out the detections under this, from every figure.
    min_score: float | None = None

    def __post_init__(self) -> None:
        describe_camera(self.scale, self.width_mm, self.along)
        if not 0 < self.minutes < float("inf"):
            raise UsageError(f"the time is {self.minutes:g} minutes: give more than 0")
        if self.steps is not None and self.steps < 1:
            raise UsageError(f"the number of steps is {self.steps}: give 1 or more")

    @property
    def budget(self) -> Budget:
        return Budget(steps=self.steps) if self.steps else Budget(seconds=60 * self.minutes)

    @property
    def camera(self) -> Camera:
        return describe_camera(self.scale, self.width_mm, self.along)

    def read(
        self, data: PathLike, known_kinds: Sequence[str] = (), splits: Sequence[Collection[Split | None]] = ()
    ) -> LabelSet:
        """Read the labels, and say what was found."""
        labels = read_labels(
            data,
            label_format=self.label_format,
            unlabelled_are_clear=self.unlabelled_are_clear,
            rename=self.rename,
            known_kinds=known_kinds,
            splits=splits,
        )
        if not self.camera.gives_mm:
            labels.notes.append(
                f"no --scale or --width-mm, so pixels are taken to be square and boards {USUAL_WIDTH_MM:g} mm wide"
            )
        for line in (*labels.summary(), *(f"{failure} (left out)" for failure in labels.failures)):
            self.log(line)
        return labels

    def load(self, pictures: Sequence[LabelledPicture], failures: list[InputError]) -> list[Example]:
        results = map_with_progress(self.try_loading, pictures, self.progress, "Reading pictures")
        self.skip([result for result in results if isinstance(result, InputError)], failures, "left out")
        return [result for result in results if isinstance(result, Example)]

    def try_loading(self, picture: LabelledPicture, finest: Scale = TRAINING_SCALE) -> Example | InputError:
        return attempt(picture.path, lambda: load_example(picture, self.camera, finest))

    def detect(
        self, pictures: Sequence[LabelledPicture], detector: Detector, failures: list[InputError]
    ) -> list[ScoredPicture]:
        """Labels beside what `inspect` finds. In a picture that it refuses, every label is missed."""
        lowest = LOWEST_SCORE if self.min_score is None else self.min_score
        inspector = Inspector(
            scale=self.scale, width_mm=self.width_mm, along=self.along, model=detector, min_score=lowest
        )
        scored = []
        with self.progress("Scoring") as advance:
            scans = ordered_map(lambda each: list(inspector.scan_many([each.path])), pictures)
            for picture, results in zip(pictures, scans, strict=True):
                if boards := [result for result in results if isinstance(result, Board)]:
                    defects = tuple(defect for board in boards for defect in board.defects)
                    scored.append(ScoredPicture(picture.regions, defects, self.camera.scale, boards[0].along))
                else:
                    scored.append(ScoredPicture(picture.regions, ()))
                errors = [result for result in results if isinstance(result, InputError)]
                self.skip(errors, failures, "its labels count as missed")
                advance(len(scored) / len(pictures))
        return scored

    def skip(self, errors: Sequence[InputError], failures: list[InputError], consequence: str) -> None:
        for error in errors:
            if error.source not in {failure.source for failure in failures}:
                failures.append(error)
                self.log(f"{error} ({consequence})")
