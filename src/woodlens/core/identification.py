"""What woodlens says about a photo or a spectrum, or about all those of one tree or specimen."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

Verdict = Literal["consistent", "inconsistent", "cannot tell"]
Probability = Annotated[float, Field(ge=0, le=1)]


class _Result(BaseModel, frozen=True, allow_inf_nan=False):
    def to_dict(self) -> dict[str, Any]:
        """The fields as plain lists, dictionaries and numbers, as `woodlens identify --json` prints them."""
        return self.model_dump()


class Candidate(_Result, frozen=True):
    """One class that a sample may belong to.

    >>> Candidate(label="oak", probability=0.93).to_dict()
    {'label': 'oak', 'probability': 0.93}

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

    >>> ModalityResult(kind="spectrum", label="teak", probability=0.8, support=0.8, familiar=True).label
    'teak'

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

    >>> Declaration(species="teak", verdict="consistent", probability=0.97, reasons=[]).verdict
    'consistent'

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

    >>> oak = Candidate(label="oak", probability=0.93)
    >>> answer = Identification(
    ...     source="7.jpg", label="oak", familiarity=0.8, candidates=[oak], similar=[], warnings=[], photos=["7.jpg"]
    ... )
    >>> answer.to_dict()["candidates"]
    [{'label': 'oak', 'probability': 0.93}]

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
