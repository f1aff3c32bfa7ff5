import numpy as np
import pytest
from sklearn.decomposition import KernelPCA
from statsmodels.multivariate.factor_rotation import rotate_factors

from woodlens.ml.steps import Examples, run_steps
from woodlens.species.training.reductions import factors, fisher, kernel_pca, kmo, oblique_pca, pca, varimax


@pytest.fixture
def two_causes():
    """Six features: three follow one hidden cause, and three another that correlates with it by 0.5."""
    generator = np.random.default_rng(0)
    causes = generator.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 2000)
    rows = np.repeat(causes, 3, axis=1) + generator.normal(0, 0.3, (2000, 6))
    labels = (causes[:, 0] > causes[:, 1]).astype(int)
    return causes, Examples(rows.astype(np.float32), labels, np.arange(2000), ("a", "b"), tuple("uvwxyz"))


def scores(reduction, examples):
    return run_steps(reduction(examples, components=2).steps, examples.rows)


def test_principal_components_are_uncorrelated_and_oblique_ones_follow_the_causes(two_causes):
    causes, examples = two_causes
    assert np.corrcoef(scores(pca, examples).T)[0, 1] == pytest.approx(0, abs=1e-3)
    agreement = abs(np.corrcoef(scores(oblique_pca, examples).T, causes.T))
    assert agreement[0, 1] == pytest.approx(0.5, abs=0.07)
    assert agreement[:2, 2:].max(axis=0).min() > 0.98


def test_factors_follow_the_causes_and_report_kmo(two_causes):
    causes, examples = two_causes
    assert abs(np.corrcoef(scores(factors, examples).T, causes.T))[:2, 2:].max(axis=0).min() > 0.93
    assert f"measure is {kmo(examples.rows):.3f}" in factors(examples, components=2).explanation


def test_fisher_finds_the_direction_that_pca_ranks_last(two_causes):
    causes, examples = two_causes
    (found,) = scores(fisher, examples).T
    assert abs(np.corrcoef(found, causes[:, 0] - causes[:, 1])[0, 1]) > 0.95


def test_kmo_against_partial_correlations_by_regression(two_causes):
    rows = two_causes[1].rows.astype(float)
    rows -= rows.mean(axis=0)
    plain = partial = 0
    for pair in zip(*np.triu_indices(6, 1), strict=True):
        both, others = rows[:, pair], np.delete(rows, pair, axis=1)
        plain += np.corrcoef(both.T)[0, 1] ** 2
        partial += np.corrcoef((both - others @ np.linalg.lstsq(others, both)[0]).T)[0, 1] ** 2
    assert kmo(rows) == pytest.approx(plain / (plain + partial))


def test_varimax_agrees_with_statsmodels():
    loadings = np.random.default_rng(0).normal(size=(12, 3))
    expected = rotate_factors(loadings, "varimax")[0]
    np.testing.assert_allclose(np.sort(abs(varimax(loadings))), np.sort(abs(expected)), atol=1e-3)


def test_the_frozen_steps_give_what_scikit_learn_gives():
    rows, new = np.random.default_rng(0).normal(size=(2, 30, 6)).astype(np.float32)
    fitted = kernel_pca(Examples(rows, np.zeros(30), np.arange(30), ("a",), tuple("abcdef")), components=4)
    expected = KernelPCA(4, kernel="rbf", gamma=fitted.steps[0].gamma).fit(rows).transform(new)
    np.testing.assert_allclose(run_steps(fitted.steps, new), expected, atol=1e-4)
