"""Principal components in the space of a Gaussian kernel."""

import numpy as np
from pydantic import PositiveInt
from sklearn.decomposition import KernelPCA

from woodlens.ml import Examples, Fitted, Kernel, affine


def kernel_pca(examples: Examples, *, components: PositiveInt = 20) -> Fitted:
    kernel = Kernel(examples.rows, 0.5 / examples.total_variance)
    similarities = kernel(examples.rows).astype(float)
    model = KernelPCA(components, kernel="precomputed", remove_zero_eig=True, random_state=examples.seed)
    model.fit(similarities)
    # Centring the kernel and projecting are both affine, so they freeze into one step.
    weights = (model.eigenvectors_ / np.sqrt(model.eigenvalues_)).T
    weights -= weights.mean(axis=1, keepdims=True)
    names = tuple(f"kpc_{number}" for number in range(1, len(weights) + 1))
    steps = (kernel, affine(weights, -weights @ similarities.mean(axis=0)))
    return Fitted(steps, f"{len(names)} kernel principal components.", names)
