"""Pictures with their defects marked, for training and scoring detectors."""

from dataclasses import dataclass
from pathlib import Path

from woodlens.core.arrays import Array


@dataclass(frozen=True)
class Region:
    """One marked defect. `outline` is n x 2 (x, y), with (0, 0) at the outer corner of the first pixel."""

    kind: str
    outline: Array

    @property
    def box(self) -> tuple[float, float, float, float]:
        (x0, y0), (x1, y1) = self.outline.min(axis=0).tolist(), self.outline.max(axis=0).tolist()
        return x0, y0, x1, y1


@dataclass(frozen=True)
class LabelledPicture:
    """A picture and all of its defects. Pictures of one `group` (a board) stay on one side of every split."""

    path: Path
    regions: tuple[Region, ...]
    group: str
