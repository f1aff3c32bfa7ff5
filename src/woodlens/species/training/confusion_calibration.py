"""Calibration that knows which classes a classifier confuses.

One temperature can't say "surely one of these two, but I can't tell which", and fusion depends on just that.
"""

import itertools

import numpy as np

from woodlens.core import Array
from woodlens.ml import fit_temperature, softmax

_SHARPENINGS = (1, 2, 4, 8)
_SHARES = (0, 0.3, 0.6, 0.9, 1)
# Each class starts with this many right answers, so that a rare one isn't given away to its neighbours.
_PRIOR_ANSWERS = 0.5


def fit_confusion(scores: Array, labels: Array, groups: Array) -> tuple[float, Array]:
    """A temperature, and a matrix that the softmax is then multiplied by. `scores` are held-out ones.

    How far the matrix follows the confusions is chosen by leaving out each group's own answers.
    """
    identity = np.eye(scores.shape[1])
    temperature, doubt = fit_temperature(scores, labels), 1 / (len(labels) + 2)
    owners = np.unique(np.column_stack([groups, labels]), axis=0, return_inverse=True)[1]
    trials = []
    for sharpening, share in itertools.product(_SHARPENINGS, _SHARES):
        said = softmax(scores * sharpening / temperature)
        counts = said.T @ identity[labels] + _PRIOR_ANSWERS * identity
        own = np.zeros((owners.max() + 1, len(identity)))
        np.add.at(own, owners, said)
        left = (counts[:, labels].T - own[owners]) / (counts.sum(axis=1) - own[owners])
        right = (1 - share) * said[np.arange(len(labels)), labels] + share * (said * left).sum(axis=1)
        matrix = (1 - share) * identity + share * counts / counts.sum(axis=1, keepdims=True)
        loss = -np.log((1 - doubt) * right + doubt / len(identity)).mean()
        trials.append((loss, temperature / sharpening, (1 - doubt) * matrix + doubt / len(identity)))
    return min(trials, key=lambda trial: trial[0])[1:]
