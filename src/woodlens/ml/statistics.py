"""ROC area, calibration, and the bootstrap over groups."""

import math

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from woodlens.core import Array

_RESAMPLES = 2000
_BINS = 10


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


def bootstrap_means(values: Array, groups: Array, *, seed: int = 0) -> Array:
    """The mean of the values in each of many resamples of whole groups."""
    numbers = np.unique(groups, return_inverse=True)[1]
    sums, sizes = np.bincount(numbers, values), np.bincount(numbers)
    generator = np.random.default_rng(seed)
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
