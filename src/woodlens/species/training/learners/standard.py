"""The usual classifiers, fitted and then frozen into plain steps."""

import warnings

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy.linalg import solve

from woodlens.ml import Activation, Affine, Examples, Fitted, Kernel, Neighbours, affine

# Least squares favours the large classes. Dividing a class's target by this power of its size evens that out.
_SIZE_POWER = 0.2


def svm(examples: Examples, *, cost: PositiveFloat = 10.0) -> Fitted:
    """A Gaussian-kernel machine for each class against the rest."""
    from sklearn.svm import SVC

    gamma = 1 / examples.total_variance
    weights, bias = np.zeros((len(examples.classes), len(examples.rows))), np.zeros(len(examples.classes))
    for label in range(len(examples.classes)):
        model = SVC(C=cost, gamma=gamma).fit(examples.rows, examples.labels == label)
        weights[label, model.support_], bias[label] = model.dual_coef_[0], model.intercept_[0]
    support = weights.any(axis=0)
    return Fitted((Kernel(examples.rows[support], gamma), affine(weights[:, support], bias)))


def nearest_neighbours(examples: Examples, *, neighbours: PositiveInt = 3) -> Fitted:
    step = Neighbours(examples.rows, examples.labels, min(neighbours, len(examples.rows)))
    return Fitted((step, Activation("log_share")))


def probabilistic_network(examples: Examples, *, spread: PositiveFloat = 0.15) -> Fitted:
    """Specht's network: each class's Parzen density. `spread` is the kernel's width as a share of the data's."""
    kernel = Kernel(examples.rows, 1 / (2 * spread**2 * examples.total_variance), normalised=True)
    members = np.eye(len(examples.classes))[examples.labels].T
    return Fitted((kernel, affine(members, np.zeros(len(members))), Activation("log_share")))


def perceptron(examples: Examples, *, hidden: PositiveInt = 64) -> Fitted:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    model = MLPClassifier((hidden,), alpha=0.1, learning_rate_init=0.01, max_iter=200, random_state=examples.seed)
    # The limit on epochs is the stopping rule, so reaching it needs no warning.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(examples.rows, examples.labels)
    first, last = (affine(weights.T, bias) for weights, bias in zip(model.coefs_, model.intercepts_, strict=True))
    if len(examples.classes) == 2:
        # For two classes it has one output: the second's logit against the first.
        last = Affine(np.vstack([0 * last.weights, last.weights]), np.append(np.float32(0), last.bias))
    return Fitted((first, Activation("relu"), last))


def ridge(examples: Examples, *, penalty: PositiveFloat = 0.03) -> Fitted:
    """The linear head: ridge regression on one-hot targets. With far more features than photos, it beats logistic
    regression, and takes one solve.

    scikit-learn's `Ridge` gives the same weights, but copies the rows, which may take gigabytes.
    """
    rows, sizes = examples.rows, np.bincount(examples.labels)
    targets = np.diag((sizes / sizes.mean()) ** -_SIZE_POWER)[examples.labels]
    mean_row, mean_target = rows.mean(axis=0), targets.mean(axis=0)
    targets -= mean_target
    wide = rows.shape[1] > len(rows)
    if wide:
        products = (rows @ rows.T).astype(float)
        products -= products.mean(axis=0)
        products -= products.mean(axis=1, keepdims=True)
    else:
        products = (rows.T @ rows).astype(float) - len(rows) * np.outer(mean_row, mean_row)
    products[np.diag_indices_from(products)] += penalty * examples.total_variance
    solution = solve(products, targets if wide else rows.T @ targets, assume_a="sym", overwrite_a=True).T
    weights = solution.astype(np.float32) @ rows if wide else solution
    return Fitted((affine(weights, mean_target - weights @ mean_row),))
