"""Pictures with their defects marked, for training and scoring detectors."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

import numpy as np

from woodlens.core.errors import InputError
from woodlens.core.pictures import Array

Split = Literal["train", "val", "test"]


def box_corners(x0: float, y0: float, x1: float, y1: float) -> Array:
    return np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], np.float32)


def original_stem(picture: Path) -> str:
    """Roboflow names each altered copy of a picture NAME_jpg.rf.HASH.jpg.

    >>> original_stem(Path("17_jpg.rf.9f3a.jpg")), original_stem(Path("17.jpg"))
    ('17', '17')
    """
    return re.sub(r"(_[a-zA-Z]{3,4})?\.rf\.\w+$", "", picture.stem)


@dataclass(frozen=True)
class Region:
    """One marked defect. `outline` is n x 2 (x, y), with (0, 0) at the outer corner of the first pixel."""

    kind: str
    outline: Array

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
        return len(self.outline) == 4 and bool((self.outline == np.roll(self.outline, 1, axis=0)).any(axis=1).all())


@dataclass(frozen=True)
class LabelledPicture:
    """A picture and all of its defects, in the pixels of the upright picture."""

    path: Path
    # Its path within the data set, with forward slashes.
    name: str
    size: tuple[int, int]
    regions: tuple[Region, ...]
    # Its board, where the data says. A group stays on one side of every split.
    group: str | None = None
    split: Split | None = None

    @property
    def origin(self) -> str:
        """Its board or, without one, the picture that it may be an altered copy of."""
        stem = original_stem(self.path)
        return self.group or (self.name if stem == self.path.stem else stem)


@dataclass
class LabelSet:
    """What was read from a data set, and what could not be."""

    source: Path
    format: str
    pictures: list[LabelledPicture] = field(default_factory=list)
    # Pictures without a label file, which were left out.
    unlabelled: int = 0
    # Labels that were dropped for having no area, cut back to their picture, or dropped for lying outside it.
    empty: int = 0
    clipped: int = 0
    outside: int = 0
    failures: list[InputError] = field(default_factory=list)
    # What was chosen or assumed on the way.
    notes: list[str] = field(default_factory=list)
    # Every file that the set is made of, so that no output replaces one.
    files: list[Path] = field(default_factory=list)

    def summary(self) -> list[str]:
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
