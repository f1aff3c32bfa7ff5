"""Pictures with their defects marked, for training and scoring detectors."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self, get_args

import numpy as np

from woodlens.core.checks import as_numbers, check_array, check_choice, check_items, check_name, store
from woodlens.core.errors import InputError, UsageError
from woodlens.core.pictures import Array

Split = Literal["train", "val", "test"]


@dataclass(frozen=True)
class Region:
    """One marked defect in a labelled picture.

    >>> Region("crack", [(10, 5), (90, 8), (90, 12)]).box
    (10, 5, 90, 12)

    Attributes:
        kind: Its class.
        outline: Its points as an n x 2 array of (x, y) pixels. (0, 0) is the outer corner of the first pixel.
    """

    kind: str
    outline: Array

    def __post_init__(self) -> None:
        check_name(self, "kind")
        check_array(self, "outline", (2,), "a list of (x, y) points")
        if not (len(self.outline) and np.isfinite(self.outline).all()):
            raise UsageError("outline is empty or not finite: give a list of (x, y) points")

    @classmethod
    def from_box(cls, kind: str, x0: float, y0: float, x1: float, y1: float) -> Self:
        return cls(kind, box_corners(x0, y0, x1, y1))

    @property
    def box(self) -> tuple[float, float, float, float]:
        (x0, y0), (x1, y1) = self.outline.min(axis=0).tolist(), self.outline.max(axis=0).tolist()
        return x0, y0, x1, y1

    @property
    def is_box(self) -> bool:
        """Whether only its extent is known, and not its shape."""
        return is_box(self.outline)


@dataclass(frozen=True)
class LabelledPicture:
    """A picture and all of its defects, in the pixels of the upright picture.

    Attributes:
        path: The picture's file.
        name: Its path within the data set, with forward slashes.
        size: Its upright width and height.
        regions: Its defects. A picture without any shows clear wood.
        group: Its board, where the data says. A group stays on one side of every split.
        split: `train`, `val` or `test`, where the data says.
    """

    path: Path
    name: str
    size: tuple[int, int]
    regions: tuple[Region, ...]
    group: str | None = None
    split: Split | None = None

    def __post_init__(self) -> None:
        store(self, "path", Path(self.path))
        store(self, "size", as_numbers("size", self.size, 2))
        if min(self.size) <= 0:
            raise UsageError(f"size is {self.size}: give the picture's width and height in pixels")
        check_items(self, "regions", Region)
        check_choice(self, "split", (*get_args(Split), None))

    @property
    def origin(self) -> str:
        """Its board or, without one, the picture that it may be an altered copy of."""
        stem = original_stem(self.path)
        return self.group or (self.name if stem == self.path.stem else stem)


@dataclass
class LabelSet:
    """What was read from a data set, and what could not be. `read_labels` returns one.

    Attributes:
        source: The folder or file that was read.
        format: The name of its label format.
        pictures: The labelled pictures.
        unlabelled: How many pictures were left out for having no label file.
        empty: How many labels were dropped for having no area.
        clipped: How many labels were cut back to their picture.
        outside: How many labels were dropped for lying outside their picture.
        failures: The files that could not be read.
        notes: What was chosen or assumed on the way.
        files: Every file that the set is made of, so that no output replaces one.
    """

    source: Path
    format: str
    pictures: list[LabelledPicture] = field(default_factory=list)
    unlabelled: int = 0
    empty: int = 0
    clipped: int = 0
    outside: int = 0
    failures: list[InputError] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)

    def summary(self) -> list[str]:
        """The lines that `woodlens labels` prints."""
        clear = sum(not picture.regions for picture in self.pictures)
        boards = len({picture.group for picture in self.pictures} - {None})
        counts = count_kinds(self.pictures)
        lines = [
            f"{self.source}: {self.format} labels for {len(self.pictures)} pictures, {clear} of them clear wood"
            + (f", from {boards} boards" if boards else ""),
            "labels: " + (", ".join(f"{count} {kind}" for kind, count in counts.most_common()) or "none"),
        ]
        faults = {
            "pictures without labels, left out (--unlabelled-are-clear takes them as clear wood)": self.unlabelled,
            "labels with no area, dropped": self.empty,
            "labels partly out of bounds, cut back": self.clipped,
            "labels wholly out of bounds, dropped": self.outside,
        }
        return [*lines, *(f"{fault}: {count}" for fault, count in faults.items() if count), *self.notes]


def count_kinds(pictures: Iterable[LabelledPicture]) -> Counter[str]:
    return Counter(region.kind for picture in pictures for region in picture.regions)


def box_corners(x0: float, y0: float, x1: float, y1: float) -> Array:
    return np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], np.float32)


def is_box(outline: Array) -> bool:
    return len(outline) == 4 and bool((outline == np.roll(outline, 1, axis=0)).any(axis=1).all())


def original_stem(picture: Path) -> str:
    """A picture's name without what Roboflow adds to each altered copy, as in NAME_jpg.rf.HASH.jpg.

    >>> original_stem(Path("17_jpg.rf.9f3a.jpg")), original_stem(Path("17.jpg"))
    ('17', '17')
    """
    return re.sub(r"(_[a-zA-Z]{3,4})?\.rf\.\w+$", "", picture.stem)
