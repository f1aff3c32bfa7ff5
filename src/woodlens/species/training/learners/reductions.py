"""The four ways in which Bressane's thesis reduces its features. Each takes standardised rows."""

import warnings

import numpy as np
from pydantic import PositiveInt
from scipy.linalg import eigh
from sklearn.decomposition import PCA, FactorAnalysis
from sklearn.exceptions import ConvergenceWarning

from woodlens.core import Array
from woodlens.ml import Examples, Fitted, affine
from woodlens.species.training.learners.rotations import promax, varimax

# A component with a smaller share of the first one's variance is rounding error.
_NEGLIGIBLE = 1e-8
_SHRINKAGE = 1e-3
# Factors all get the same variance, so those that few rows can't support would be noise as loud as the rest.
_ROWS_A_FACTOR = 5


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


def _principal_axes(examples: Examples, components: int) -> tuple[Array, Array, float]:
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
