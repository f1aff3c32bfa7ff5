"""A classifier of several kinds of evidence, which answers from whichever of them a specimen has."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from woodlens.core import Array
from woodlens.species.features.base import Feature
from woodlens.species.fusion_rules import Opinions, Vote, WeightedSum
from woodlens.species.gallery import Evidence
from woodlens.species.predictor import Extracted, Opinion, Prediction
from woodlens.species.witness import Witness

PORES = "pores"


@dataclass(frozen=True)
class Fusion:
    """It stands where a `Predictor` does."""

    witnesses: tuple[Witness, ...]
    rule: WeightedSum | Vote
    classes: tuple[str, ...]
    # For the vote: the pore statistics that tell whether a photo is porous.
    router: Feature | None = None
    explanation: str = ""

    @property
    def features(self) -> tuple[Feature, ...]:
        own = tuple(feature for witness in self.witnesses for feature in witness.predictor.features)
        return own if self.router is None else (*own, self.router)

    def can_answer(self, inputs: Iterable[str]) -> bool:
        return any(witness.predictor.can_answer(inputs) for witness in self.witnesses)

    def predict(self, extracted: Extracted) -> Prediction:
        porous = None
        if self.router is not None and extracted[-1] is not None:
            from woodlens.species.features.pores import is_porous

            porous = is_porous(extracted[-1])
        remaining, opinions = iter(extracted), []
        for witness in self.witnesses:
            own = [values for values in islice(remaining, len(witness.predictor.features)) if values is not None]
            opinions.append(witness.opinion(own) if own else None)
        # A photo without pores gives that witness nothing to go on. It is heard only if no other can be.
        if porous is False:
            others = [None if each.kind == PORES else said for each, said in zip(self.witnesses, opinions, strict=True)]
            opinions = others if any(others) else opinions
        return Prediction(self.rule(opinions, porous), np.empty(0), tuple(opinions), porous)

    def joint_scores(self, samples: Sequence[Evidence]) -> Array:
        """For one specimen whose photos and spectra may come in separate samples."""
        routed = [sample.porous for sample in samples if sample.porous is not None]
        return self.rule(joint_opinions(samples), bool(np.mean(routed) >= 0.5) if routed else None)


@dataclass(frozen=True)
class FusedGallery:
    """It stands where a `Gallery` does. The witnesses keep the points."""

    labels: Array
    names: tuple[str, ...]

    def evidence(self, prediction: Prediction) -> Evidence:
        each = np.ma.masked_invalid([opinion.similarities for opinion in prediction.opinions if opinion])
        return Evidence(prediction.scores, each.mean(axis=0).filled(-1), prediction.opinions, prediction.porous)

    def evidences(self, predictions: Sequence[Prediction]) -> list[Evidence]:
        return [self.evidence(prediction) for prediction in predictions]

    def familiarity(self, samples: Sequence[Evidence]) -> float:
        """From 0 to 1, and 0.5 for a usual sample. Stouffer's sum has the same spread for any number of witnesses."""
        each = [opinion.familiarity for opinion in joint_opinions(samples) if opinion]
        return float(0.5 + np.arctan(sum(each) / np.sqrt(len(each))) / np.pi)


def joint_opinions(samples: Sequence[Evidence]) -> Opinions:
    """Each witness's mean opinion of the samples that it saw."""
    by_witness = (
        [opinion for opinion in own if opinion] for own in zip(*(each.opinions for each in samples), strict=True)
    )
    return [
        Opinion(*(np.mean(field, axis=0) for field in zip(*own, strict=True))) if own else None for own in by_witness
    ]
