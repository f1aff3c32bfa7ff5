"""Fitting fused models: a witness for each kind of evidence, and then the rule that joins them."""

import inspect
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from woodlens.core import Array, Sample, UsageError
from woodlens.ml import Settings, call_with
from woodlens.species.features.base import Feature
from woodlens.species.fusion import PORES, Fusion
from woodlens.species.fusion_rules import Opinions, Vote, WeightedSum
from woodlens.species.training.lab_features import pore_views
from woodlens.species.training.recipe import Recipe
from woodlens.species.training.training_set import TrainingSet
from woodlens.species.training.witnesses import fit_witness
from woodlens.species.witness import Witness

# Wang and Zhao's recipe for spectra.
PAPER_SPECTRUM = Recipe(("spectrum",), "pca", "svm", {"range": "350-1000", "snv": True, "window": 3})
# Thousands of columns are better served by the linear learner, and a few by the SVM.
_WIDE_FEATURES = ("embedding", "bigd", "spectrum")
# How strongly weights are drawn to 1, where every witness is believed as it stands.
_PRIOR = 1.0
_DISTANCE_FACTORS = (1, 0.7, 1.4, 0.5, 2, 0.25, 4)


@dataclass(frozen=True)
class Fuse:
    """A method's fit function. Its settings are `evidence`, and those of the usual witnesses."""

    # Features joined by "+", a witness each. Those that the data lacks are left out.
    evidence: str
    by_vote: bool = False

    @property
    def __signature__(self) -> inspect.Signature:
        offered = {
            "evidence": inspect.Parameter(
                "evidence", inspect.Parameter.KEYWORD_ONLY, default=self.evidence, annotation=str
            )
        }
        for recipe in self._recipes({}).values():
            offered |= recipe.__signature__.parameters
        return inspect.Signature(list(offered.values()))

    def can_use(self, sample: Sample, settings: Settings) -> bool:
        return any(recipe.can_use(sample, settings) for recipe in self._recipes(settings).values())

    def __call__(self, training_set: TrainingSet, **settings: Any) -> Fusion:
        recipes = self._recipes(settings)
        router, porosity = (
            _route(training_set, settings)
            if self.by_vote and PORES in recipes
            else (None, [None] * len(training_set.samples))
        )
        witnesses, held_out = [], []
        for kind, recipe in recipes.items():
            members = np.array([recipe.can_use(sample, settings) for sample in training_set.samples])
            if router and kind == PORES:
                members &= np.array(porosity, bool)
            if len(np.unique(training_set.labels[members])) > 1:
                witness, opinions = fit_witness(kind, recipe, training_set, members, settings, keep_votes=self.by_vote)
                witnesses.append(witness)
                held_out.append(opinions)
        if not witnesses:
            raise UsageError(f"no kind of evidence ({', '.join(recipes)}) is there for two classes: add samples")

        scored = sorted(set().union(*held_out))
        hearings = [[opinions.get(at) for opinions in held_out] for at in scored]
        if self.by_vote:
            rule: Vote | WeightedSum = _fit_vote(hearings, scored, training_set.labels, porosity, len(witnesses))
        else:
            rule = _fit_weights(hearings, training_set.labels[scored], witnesses)
        return Fusion(
            tuple(witnesses),
            rule,
            training_set.classes,
            router,
            _explanation(witnesses, hearings, training_set.labels[scored]),
        )

    def _recipes(self, settings: Settings) -> dict[str, Recipe]:
        kinds = [kind.strip() for kind in settings.get("evidence", self.evidence).replace(",", "+").split("+")]
        if self.by_vote:
            if kinds == [PORES]:
                raise UsageError("a vote needs evidence besides pores, since a softwood has none: add bigd or spectrum")
            return {kind: PAPER_SPECTRUM if kind == "spectrum" else Recipe((kind,), None, "svm") for kind in kinds}
        return {kind: Recipe((kind,), None, "linear" if kind in _WIDE_FEATURES else "svm") for kind in kinds}


def _route(training_set: TrainingSet, settings: Settings) -> tuple[Feature | None, list[bool | None]]:
    """The feature that tells porous photos, and what it says of each sample; None for one without a photo."""
    from woodlens.species.features.pores import is_porous

    (router,) = call_with(pore_views, settings, training_set)
    porosity = [
        None if values is None else is_porous(values)
        for (values,) in training_set.store.extracted([router], training_set.samples)
    ]
    return None if set(porosity) == {None} else router, porosity


def _fit_weights(hearings: Sequence[Opinions], labels: Array, witnesses: Sequence[Witness]) -> WeightedSum:
    """Weights for all the witnesses, for those of photos alone, and for those of spectra alone."""
    reads = np.array([witness.predictor.features[0].reads for witness in witnesses])
    sets = np.unique([np.ones(len(reads), bool), *(reads == kind for kind in set(reads))], axis=0)
    weights = sets / sets.sum(axis=1, keepdims=True)
    for present, own in zip(sets, weights, strict=True):
        heard = [[each.scores for each in itertools.compress(opinions, present) if each] for opinions in hearings]
        complete = np.array([len(scores) == present.sum() for scores in heard], bool)
        if present.sum() > 1 and complete.any():
            own[present] = _likeliest_weights(np.array(list(itertools.compress(heard, complete))), labels[complete])
    return WeightedSum(sets, weights)


def _likeliest_weights(scores: Array, labels: Array) -> Array:
    """`scores` is samples x witnesses x classes."""

    def loss(weights: Array) -> float:
        logs = log_softmax(np.einsum("swc,w->sc", scores, weights), axis=1)
        return float(_PRIOR * ((weights - 1) ** 2).sum() - logs[np.arange(len(labels)), labels].sum())

    return minimize(loss, np.ones(scores.shape[1]), bounds=[(0, 2)] * scores.shape[1]).x


def _fit_vote(
    hearings: Sequence[Opinions], scored: list[int], labels: Array, porosity: Sequence[bool | None], count: int
) -> Vote:
    """Distances are brought to one scale, and then each witness's is stretched as far as settles most ties rightly."""
    routes = np.zeros((2, labels.max() + 1), bool)
    for label in range(routes.shape[1]):
        seen = {porous for porous in itertools.compress(porosity, labels == label) if porous is not None}
        routes[list(map(int, seen or {False, True})), label] = True
    weights = np.ones(count)
    for witness in range(count):
        distances = [each.distances[each.scores.argmax()] for opinions in hearings if (each := opinions[witness])]
        weights[witness] = 1 / (np.median(distances or [1]) or 1)

    def right(trial: Array) -> int:
        vote = Vote(trial, routes)
        return sum(
            vote(opinions, porosity[at]).argmax() == labels[at] for at, opinions in zip(scored, hearings, strict=True)
        )

    for own in np.eye(count, dtype=bool):
        weights = max((np.where(own, weights * factor, weights) for factor in _DISTANCE_FACTORS), key=right)
    return Vote(weights, routes)


def _explanation(witnesses: Sequence[Witness], hearings: Sequence[Opinions], labels: Array) -> str:
    lines = ["Each kind of evidence alone, on groups held out:"]
    for index, witness in enumerate(witnesses):
        right = [
            each.scores.argmax() == label
            for opinions, label in zip(hearings, labels, strict=True)
            if (each := opinions[index])
        ]
        lines.append(f"  {witness.kind}: " + (f"{np.mean(right):.1%} of {len(right)}" if right else "not scored"))
    return "\n".join(lines)
