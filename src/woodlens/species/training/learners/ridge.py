"""The linear head: ridge regression on the classes' indicators."""

import numpy as np
from pydantic import PositiveFloat
from scipy.linalg import solve

from woodlens.ml import Examples, Fitted, affine

# Least squares favours the large classes. Dividing a class's target by this power of its size evens that out.
_SIZE_POWER = 0.2


def ridge(examples: Examples, *, penalty: PositiveFloat = 0.03) -> Fitted:
    """With far more features than photos, this beats logistic regression, and takes one solve.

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
