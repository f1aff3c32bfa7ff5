"""Validating a model: folds that keep each group on one side, ROC area, calibration, and the bootstrap over groups."""

import math
import warnings
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import log_softmax

from woodlens.core import Array

_RESAMPLES = 2000
_BINS = 10

FOLDS = 5

Link = tuple[int, int]


def roc_area(positive: Array, scores: Array) -> float:
    """The area under the ROC curve. It is NaN unless there are both positives and negatives.

    >>> roc_area(np.array([True, True, False, False]), np.array([4, 2, 2, 1]))
    0.875
    """
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(positive, scores)) if 0 < positive.sum() < len(positive) else math.nan


def fit_temperature(scores: Array, labels: Array) -> float:
    """The divisor of held-out scores that makes their softmax most likely. A class not on offer scores -inf."""
    offered = np.isfinite(scores)
    # Platt's targets: n right answers out of n earn a probability of (n + 1) / (n + 2), not certainty.
    doubt = 1 / (len(labels) + 2)
    rivals = scores.copy()
    rivals[np.arange(len(labels)), labels] = -np.inf
    runners_up = rivals.argmax(axis=1)

    def loss(log_temperature: float) -> float:
        logs = log_softmax(scores / math.exp(log_temperature), axis=1)
        rows = np.arange(len(labels))
        return -float(((1 - doubt) * logs[rows, labels] + doubt * logs[rows, runners_up]).mean())

    spread = math.log(scores[offered].std() or 1)
    return math.exp(minimize_scalar(loss, bounds=(spread - 5, spread + 5), method="bounded").x)


def reliability(confidence: Array, right: Array) -> tuple[Array, Array, Array]:
    """For each tenth of the probability scale that is used: its mean probability, its accuracy and its count."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    counts = np.bincount(bins)
    stated, achieved = (np.bincount(bins, values)[counts > 0] / counts[counts > 0] for values in (confidence, right))
    return stated, achieved, counts[counts > 0]


def calibration_error(confidence: Array, right: Array) -> float:
    """The expected gap between the best candidate's probability and how often it is right."""
    stated, achieved, counts = reliability(confidence, right)
    return float(np.average(abs(stated - achieved), weights=counts))


def bootstrap_means(values: Array, groups: Array) -> Array:
    """The mean of the values in each of many resamples of whole groups."""
    numbers = np.unique(groups, return_inverse=True)[1]
    sums, sizes = np.bincount(numbers, values), np.bincount(numbers)
    generator = np.random.default_rng(0)
    draws = (generator.integers(len(sizes), size=len(sizes)) for _ in range(_RESAMPLES))
    return np.array([sums[drawn].sum() / sizes[drawn].sum() for drawn in draws])


def central_95(values: Array) -> list[float]:
    return np.percentile(values, [2.5, 97.5]).tolist()


def accuracy_95(right: Array, groups: Array, trials: int) -> list[float]:
    """The 95% interval of the accuracy, from resampling whole groups.

    If all answers are right or all are wrong, so is every resample. The exact binomial bound for that many
    independent `trials` is given instead.

    >>> [round(end, 2) for end in accuracy_95(np.ones(30, bool), np.arange(30) // 3, 10)]
    [0.69, 1.0]
    """
    bound = 0.025 ** (1 / trials)
    if right.all():
        return [bound, 1.0]
    return central_95(bootstrap_means(right, groups)) if right.any() else [0.0, 1 - bound]


def two_sided_p(differences: Array) -> float:
    """How often resampled differences fall on the lesser side of zero, doubled."""
    lesser = min((differences <= 0).sum(), (differences >= 0).sum())
    return min(2 * float(lesser + 1) / (len(differences) + 1), 1.0)


def groups_per_class(labels: Array, groups: Array) -> Array:
    return np.bincount(np.unique(np.column_stack([labels, groups]), axis=0)[:, 0])


def grouped_folds(labels: Array, groups: Array, *, folds: int = FOLDS, seed: int = 0) -> Array:
    """Each sample's fold. A class's groups are spread over the folds, and the folds kept alike in size.

    Labels and groups are numbers from 0. There are fewer folds when no class has that many groups.

    >>> sorted(grouped_folds(np.array([0, 0, 0, 1]), np.array([0, 0, 1, 2])).tolist())
    [0, 0, 1, 1]
    """
    from sklearn.model_selection import StratifiedGroupKFold

    fold_of_sample = np.zeros(len(labels), int)
    if (count := min(folds, groups_per_class(labels, groups).max())) > 1:
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        # It warns of classes with fewer samples than folds, which callers report in their own words.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            for fold, (_, held_out) in enumerate(splitter.split(labels, labels, groups)):
                fold_of_sample[held_out] = fold
    return fold_of_sample


def joined(count: int, links: Iterable[Link]) -> Array:
    """For each item, the number of the group that the links put it in."""
    first, second = np.array(list(links), int).reshape(-1, 2).T
    return connected_components(coo_array((np.ones(len(first)), (first, second)), (count, count)), directed=False)[1]


def equal_links(keys: Sequence[Hashable | None]) -> list[Link]:
    """Links between items that have the same key. An item whose key is None gets no link."""
    firsts: dict[Hashable, int] = {}
    return [(firsts.setdefault(key, index), index) for index, key in enumerate(keys) if key is not None]
