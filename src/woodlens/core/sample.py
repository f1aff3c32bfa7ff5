"""A labelled example of a kind of wood."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from woodlens.core.checks import check_items, store
from woodlens.core.errors import UsageError
from woodlens.core.pictures import Picture
from woodlens.core.spectrum import Spectrum

Input = Literal["photo", "spectrum"]


@dataclass(frozen=True, eq=False)
class Sample:
    """One example of a kind of wood, for training or identifying. It has a photo, spectra, or both.

    >>> Sample("oak/17.jpg", "oak", group="tree 3").name
    '17.jpg'

    Attributes:
        photo: A picture's path, or its pixels as an RGB array.
        label: Its class. It may be empty for a sample that is to be identified.
        group: The tree, specimen or board. A group's samples stay on one side of every split.
        name: What results call it, such as its path within the data set. The default is the file's name.
        spectra: Repeated readings of one spot, which are averaged.
    """

    photo: Path | Picture | None
    label: str
    group: str | None = None
    name: str = ""
    spectra: tuple[Spectrum, ...] = ()

    def __post_init__(self) -> None:
        if isinstance(self.photo, str | os.PathLike):
            store(self, "photo", Path(self.photo))
        elif not isinstance(self.photo, np.ndarray | None):
            raise UsageError(f"photo is of type {type(self.photo).__name__}: give a path, a NumPy array or None")
        if not isinstance(self.label, str):
            raise UsageError(f"label is {self.label!r}: give the name of its class as text")
        check_items(self, "spectra", Spectrum)
        if not self.inputs:
            raise UsageError("a sample needs a photo or a spectrum")
        if not self.name:
            name = self.spectra[0].source if self.photo is None else getattr(self.photo, "name", "array")
            store(self, "name", name)

    @property
    def inputs(self) -> set[Input]:
        has: dict[Input, bool] = {"photo": self.photo is not None, "spectrum": bool(self.spectra)}
        return {name for name, present in has.items() if present}

    @property
    def files(self) -> list[Path]:
        return [file for file in (self.photo, *(each.path for each in self.spectra)) if isinstance(file, Path)]

    @cached_property
    def digest(self) -> str:
        """A hash of the photo, or else of the first spectrum, which survives renaming and copying."""
        if self.photo is None:
            return self.spectra[0].digest
        if not isinstance(self.photo, Path):
            return hashlib.sha256(f"{self.photo.shape}{self.photo.dtype}".encode() + self.photo.tobytes()).hexdigest()
        with self.photo.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @property
    def digests(self) -> set[str]:
        return {self.digest, *(spectrum.digest for spectrum in self.spectra)}


def noun(samples: Iterable[Sample]) -> str:
    """What messages call these samples."""
    inputs = set().union(*(sample.inputs for sample in samples))
    return "samples" if len(inputs) > 1 else "spectra" if "spectrum" in inputs else "photos"
