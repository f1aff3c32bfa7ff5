"""A labelled example of a kind of wood."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from woodlens.core.arrays import Picture


@dataclass(frozen=True, eq=False)
class Sample:
    photo: Path | Picture
    label: str
    # The tree, specimen or board. A group's samples stay on one side of every split.
    group: str | None = None
    # What results call it: its path within the data set. Left empty, it becomes the file's name.
    name: str = ""

    def __post_init__(self) -> None:
        if isinstance(self.photo, str):
            object.__setattr__(self, "photo", Path(self.photo))
        if not self.name:
            object.__setattr__(self, "name", self.photo.name if isinstance(self.photo, Path) else "array")

    @cached_property
    def digest(self) -> str:
        """A hash of the content, which survives renaming and copying."""
        if not isinstance(self.photo, Path):
            return hashlib.sha256(f"{self.photo.shape}{self.photo.dtype}".encode() + self.photo.tobytes()).hexdigest()
        with self.photo.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
