"""The two ways to join several witnesses' opinions into one score a class. An absent witness's opinion is None."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from woodlens.core import Array
from woodlens.species.predictor import Opinion

Opinions = Sequence[Opinion | None]


@dataclass(frozen=True)
class WeightedSum:
    """A weighted sum of log probabilities. Witnesses overlap, so each set of them has weights of its own."""

    # Sets x witnesses: which are present, and their weights.
    present: Array
    weights: Array

    def __call__(self, opinions: Opinions, porous: bool | None = None) -> Array:
        present = np.array([opinion is not None for opinion in opinions])
        fitted = self.weights[(self.present == present).all(axis=1)]
        weights = fitted[0] if len(fitted) else present / present.sum()
        return np.sum([weight * each.scores for weight, each in zip(weights, opinions, strict=True) if each], axis=0)


@dataclass(frozen=True)
class Vote:
    """Wang and Zhao's rule: a majority, or else the vote that lies nearest to the class that it names."""

    # What each witness's distances are multiplied by.
    distance_weights: Array
    # 2 x classes: those that had a training photo without pores, and those that had one with.
    routes: Array

    def __call__(self, opinions: Opinions, porous: bool | None = None) -> Array:
        heard = [(weight, each) for weight, each in zip(self.distance_weights, opinions, strict=True) if each]
        allowed = self.routes[int(porous)] if porous is not None and self.routes[int(porous)].any() else True
        votes = [int(np.where(allowed, each.scores, -np.inf).argmax()) for _, each in heard]
        scores = np.bincount(votes, minlength=self.routes.shape[1]).astype(float)
        if 2 * scores.max() <= len(votes):
            distances = [weight * each.distances[vote] for vote, (weight, each) in zip(votes, heard, strict=True)]
            scores[votes[int(np.argmin(distances))]] = scores.max() + 0.5
        # Far less than a vote: it only ranks the classes that tie.
        return scores + 0.1 * np.mean([np.exp(each.scores) for _, each in heard], axis=0)
