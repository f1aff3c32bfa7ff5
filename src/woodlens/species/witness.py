"""One kind of evidence within a fused model: its own classifier, calibrated, and its own training samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from woodlens.core import Array
from woodlens.ml import softmax
from woodlens.species.gallery import Gallery
from woodlens.species.predictor import Opinion, Predictor

# No single kind of evidence may rule a class out against all the others.
_LEAST_PROBABILITY = 1e-6
_LEAST_TYPICALITY = 1e-12


@dataclass(frozen=True)
class Witness:
    # What results call it.
    kind: str
    predictor: Predictor
    gallery: Gallery
    # Masks of the fused model's classes and training samples that had this kind of evidence.
    knows: Array
    members: Array
    temperature: float = 1.0
    # Classes x classes: how a probability is shared with the classes that this witness mistakes for that one.
    confusion: Array | None = None
    # The median and the spread of held-out samples' familiarity.
    usual_familiarity: float = 0.0
    familiarity_spread: float = 1.0

    def opinion(self, extracted: Sequence[Array]) -> Opinion:
        prediction = self.predictor.predict(extracted)
        evidence = self.gallery.evidence(prediction)
        similarities = np.full(len(self.members), np.nan)
        similarities[self.members] = evidence.similarities
        distances = np.full(len(self.knows), np.inf)
        distances[self.knows] = self.gallery.class_distances(prediction)
        familiarity = (self.gallery.familiarity([evidence]) - self.usual_familiarity) / self.familiarity_spread
        # Where its familiarity varies widely, even none at all is few deviations down.
        familiarity += np.log(self.gallery.typicality(prediction) + _LEAST_TYPICALITY)
        logits = np.full(len(self.knows), -np.inf)
        logits[self.knows] = evidence.scores
        return Opinion(self.log_probabilities(logits), familiarity, distances, similarities)

    def log_probabilities(self, scores: Array) -> Array:
        """A class that it doesn't know scores -inf, and keeps an even share: nothing is said for or against it."""
        probabilities = softmax(scores / self.temperature)
        if self.confusion is not None:
            probabilities = probabilities @ self.confusion
        known = np.isfinite(scores)
        return np.log(np.where(known, probabilities * known.mean(), 1 / len(scores)) + _LEAST_PROBABILITY)
