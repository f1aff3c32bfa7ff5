"""What woodlens says about a photo, or about all the photos of one tree or specimen."""

from pydantic import BaseModel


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
    # The photos that the answer rests on.
    photos: list[str]
