"""Reductions of standardised rows, which `REDUCTIONS` lists: the four of Bressane's thesis, and kernel PCA."""

import warnings
from itertools import combinations

import numpy as np
from pydantic import PositiveInt
from scipy.linalg import eigh

from woodlens.core import Array
from woodlens.ml import Examples, Fitted, Kernel, Stage, affine, stepwise

# A component with a smaller share of the first one's variance is rounding error.
_NEGLIGIBLE = 1e-8
_SHRINKAGE = 1e-3
# All factors get the same variance. With too few rows, the last ones would be noise as strong as the real ones.
_ROWS_A_FACTOR = 5

_MOST_SWEEPS = 50
_SETTLED_RADIANS = 1e-4
_PROMAX_POWER = 4


def pca(examples: Examples, *, components: PositiveInt = 20) -> Fitted:
    axes, variances, share = _principal_axes(examples, components)
    return _projection(examples, axes, "pc", f"{len(variances)} principal components keep {share:.1%} of the variance.")


def oblique_pca(examples: Examples, *, components: PositiveInt = 20) -> Fitted:
    """Principal components after a promax rotation: each follows a few features, and they may correlate."""
    axes, variances, share = _principal_axes(examples, components)
    pattern = promax(axes.T * np.sqrt(variances))
    note = f"{len(variances)} oblique components keep {share:.1%} of the variance."
    return _projection(examples, np.linalg.pinv(pattern), "oc", note, loadings=pattern)


def fisher(examples: Examples, *, components: PositiveInt = 20) -> Fitted:
    """The directions that best separate the classes. There is one fewer than classes, at most."""
    count = min(components, len(examples.classes) - 1, examples.rows.shape[1])
    rows = examples.rows - examples.rows.mean(axis=0, dtype=float)
    centres = np.array([rows[examples.labels == label].mean(axis=0) for label in range(len(examples.classes))])
    between, within = (
        part.T @ part / len(rows) for part in (centres[examples.labels], rows - centres[examples.labels])
    )
    # Features that nearly repeat, or fewer rows than features, would leave the scatter within classes singular.
    within += _SHRINKAGE * examples.total_variance / len(within) * np.eye(len(within))
    separations, directions = eigh(between, within)
    share = separations[-count:].sum() / (separations.sum() or 1)
    note = f"{count} discriminant functions keep {share:.1%} of the separation."
    return _projection(examples, directions.T[::-1][:count], "df", note)


def factors(examples: Examples, *, components: PositiveInt = 20) -> Fitted:
    """Maximum-likelihood factor analysis with a varimax rotation. Scores are by regression."""
    from sklearn.decomposition import FactorAnalysis
    from sklearn.exceptions import ConvergenceWarning

    rows = examples.rows.astype(float)
    count = len(_principal_axes(examples, min(components, len(rows) // _ROWS_A_FACTOR))[1])
    # With features that nearly repeat, the likelihood keeps creeping up long after the loadings have settled.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = FactorAnalysis(count, svd_method="lapack", max_iter=50).fit(rows)
    loadings = varimax(model.components_.T[:, model.components_.any(axis=1)])
    weighted = loadings.T / np.maximum(model.noise_variance_, 1e-6)
    weights = np.linalg.solve(np.eye(len(weighted)) + weighted @ loadings, weighted)
    note = f"{len(weights)} factors. The Kaiser-Meyer-Olkin measure is {kmo(rows):.3f} (under 0.5 is unsuitable)."
    return _projection(examples, weights, "factor", note, loadings=loadings)


def kmo(rows: Array) -> float:
    """Kaiser-Meyer-Olkin sampling adequacy: how much of the correlation between columns is common to many."""
    varying = rows[:, np.ptp(rows, axis=0) > 0]
    if varying.shape[1] < 2:
        return 0.0
    correlations = np.corrcoef(varying.T)
    precision = np.linalg.inv(correlations + _NEGLIGIBLE * np.eye(len(correlations)))
    partials = precision / np.sqrt(np.outer(np.diag(precision), np.diag(precision)))
    plain, partial = ((np.triu(matrix, 1) ** 2).sum() for matrix in (correlations, partials))
    return float(plain / (plain + partial))


def kernel_pca(examples: Examples, *, components: PositiveInt = 20) -> Fitted:
    """Principal components in the space of a Gaussian kernel."""
    from sklearn.decomposition import KernelPCA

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


def varimax(loadings: Array) -> Array:
    """The orthogonal rotation that maximises the variance of the squared loadings (Kaiser, 1958).

    It turns one pair of components at a time. The usual iteration by SVD can swing between two states for ever.
    """
    rotated = loadings.T.astype(float, order="C")
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for first, second in combinations(rotated, 2):
            plane = first + 1j * second
            squares = plane * plane
            angle = np.angle(squares @ squares - squares.sum() ** 2 / len(plane)) / 4
            plane *= np.exp(-1j * angle)
            first[:], second[:] = plane.real, plane.imag
            largest = max(largest, abs(angle))
        if largest < _SETTLED_RADIANS:
            break
    return rotated.T


def promax(loadings: Array) -> Array:
    """The oblique pattern nearest to a power of the varimax loadings (Hendrickson and White, 1964)."""
    orthogonal = varimax(loadings)
    target = orthogonal * abs(orthogonal) ** (_PROMAX_POWER - 1)
    transform = np.linalg.lstsq(orthogonal, target / abs(target).max(axis=0))[0]
    # Scaled so that every component has unit variance.
    return orthogonal @ (transform * np.linalg.norm(np.linalg.pinv(transform), axis=1))


REDUCTIONS: dict[str, Stage] = {
    "pca": pca,
    "kernel-pca": kernel_pca,
    "oblique-pca": oblique_pca,
    "fisher": fisher,
    "factors": factors,
    "stepwise": stepwise,
}


def _principal_axes(examples: Examples, components: int) -> tuple[Array, Array, float]:
    from sklearn.decomposition import PCA

    rows = examples.rows
    model = PCA(max(min(components, len(rows) - 1, rows.shape[1]), 1), random_state=examples.seed).fit(rows)
    real = model.explained_variance_ >= _NEGLIGIBLE * model.explained_variance_[0]
    return model.components_[real], model.explained_variance_[real], float(model.explained_variance_ratio_.sum())


def _projection(examples: Examples, weights: Array, prefix: str, note: str, loadings: Array | None = None) -> Fitted:
    names = tuple(f"{prefix}_{number}" for number in range(1, len(weights) + 1))
    lines = [note]
    for name, column in zip(names, weights if loadings is None else loadings.T, strict=True):
        strongest = np.argsort(-abs(column))[:3]
        lines.append(f"  {name}: " + ", ".join(f"{column[at]:+.2f} {examples.columns[at]}" for at in strongest))
    return Fitted((affine(weights, -weights @ examples.rows.mean(axis=0)),), "\n".join(lines), names)
