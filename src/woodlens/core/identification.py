"""What woodlens says about a photo or a spectrum, or about all those of one tree or specimen."""

from typing import Literal

from pydantic import BaseModel

Verdict = Literal["consistent", "inconsistent", "cannot tell"]


class Candidate(BaseModel, frozen=True):
    label: str
    # Calibrated on held-out groups, and given that the wood is one of those taught.
    probability: float


class SimilarPhoto(BaseModel, frozen=True):
    # Its path within the training data.
    name: str
    label: str
    # From -1 to 1.
    similarity: float


class ModalityResult(BaseModel, frozen=True):
    """What one kind of evidence says alone."""

    kind: str
    label: str
    probability: float
    # Its probability for the best candidate of all the evidence together.
    support: float
    # False when this evidence is far from all that was taught.
    familiar: bool


class Declaration(BaseModel, frozen=True):
    """The check of a declared species."""

    species: str
    verdict: Verdict
    # None for a species that was not taught.
    probability: float | None
    reasons: list[str]


class Identification(BaseModel, frozen=True):
    # The photo, or the name of the group.
    source: str
    # None when it is unlike anything taught.
    label: str | None
    # Higher is more like the training data.
    familiarity: float
    # Best first.
    candidates: list[Candidate]
    similar: list[SimilarPhoto]
    warnings: list[str]
    # The photos and the spectra that the answer rests on.
    photos: list[str]
    spectra: list[str] = []
    evidence: list[ModalityResult] = []
    declared: Declaration | None = None
