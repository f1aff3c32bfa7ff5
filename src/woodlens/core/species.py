"""The labelled samples that a classifier is given, and the answers that it gives about them."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from woodlens.core.checks import check_items, store
from woodlens.core.errors import UsageError
from woodlens.core.pictures import Picture
from woodlens.core.spectrum import Spectrum

Input = Literal["photo", "spectrum"]
Verdict = Literal["consistent", "inconsistent", "cannot tell"]
Probability = Annotated[float, Field(ge=0, le=1)]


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


class _Result(BaseModel, frozen=True, allow_inf_nan=False):
    def to_dict(self) -> dict[str, Any]:
        """The fields as plain lists, dictionaries and numbers, as `woodlens identify --json` prints them."""
        return self.model_dump()


class Candidate(_Result, frozen=True):
    """One class that a sample may belong to.

    Attributes:
        label: The name of the class.
        probability: Its probability if the wood is one of those taught, calibrated on held-out groups.
    """

    label: str
    probability: Probability


class SimilarPhoto(_Result, frozen=True):
    """A training photo that resembles the sample.

    Attributes:
        name: Its path within the training data.
        label: Its class.
        similarity: How alike the two are, from -1 to 1.
    """

    name: str
    label: str
    similarity: float


class ModalityResult(_Result, frozen=True):
    """What one kind of evidence, such as the texture or the spectrum, says alone.

    Attributes:
        kind: The kind of evidence.
        label: Its best candidate.
        probability: Its probability for that candidate.
        support: Its probability for the best candidate of all the evidence together.
        familiar: False when this evidence is far from all of the training data.
    """

    kind: str
    label: str
    probability: Probability
    support: Probability
    familiar: bool


class Declaration(_Result, frozen=True):
    """The check of a declared species.

    Attributes:
        species: The species that was declared.
        verdict: `consistent`, `inconsistent` or `cannot tell`.
        probability: The probability of the declared species. None if the model was not taught it.
        reasons: The reasons for the verdict, in words.
    """

    species: str
    verdict: Verdict
    probability: Probability | None
    reasons: list[str]


class Identification(_Result, frozen=True):
    """The answer for one photo or spectrum, or for all those of one tree or specimen. `identify` returns these.

    Attributes:
        source: The photo or spectrum, or the name of the group.
        label: The best candidate. None when the sample is unlike anything that the model was taught.
        familiarity: Higher is more like the training data.
        candidates: The likeliest classes, best first.
        similar: The training photos that are most like the sample.
        warnings: What may make the answer unreliable, such as a blurred photo.
        photos: The photos that the answer rests on.
        spectra: The spectra that the answer rests on.
        evidence: What each kind of evidence says alone.
        declared: The check of a declared species, if one was given.
    """

    source: str
    label: str | None
    familiarity: float
    candidates: list[Candidate]
    similar: list[SimilarPhoto]
    warnings: list[str]
    photos: list[str]
    spectra: list[str] = Field(default_factory=list)
    evidence: list[ModalityResult] = Field(default_factory=list)
    declared: Declaration | None = None


def noun(samples: Iterable[Sample]) -> str:
    """What messages call these samples."""
    inputs = set().union(*(sample.inputs for sample in samples))
    return "samples" if len(inputs) > 1 else "spectra" if "spectrum" in inputs else "photos"
