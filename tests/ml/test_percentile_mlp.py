import itertools

import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der
from statsmodels.multivariate.manova import MANOVA
from statsmodels.regression.linear_model import OLS
from statsmodels.stats import multivariate

from woodlens.core.errors import UsageError
from woodlens.ml.percentile_mlp import (
    SEARCHED,
    Scatter,
    descend,
    hotelling,
    hotelling_table,
    secant_direction,
    secant_mlp,
    select,
    squared_error,
)
from woodlens.ml.steps import Examples, run_steps

LABELS = np.arange(120) % 3
INDICATORS = np.eye(3)[LABELS]


@pytest.fixture
def rows():
    """Columns 0 and 1 tell the classes apart, and the other three are noise."""
    return np.random.default_rng(1).normal(size=(120, 5)) + INDICATORS @ np.eye(3, 5) * [1.5, 1.5, 0, 0, 0]


def test_hotelling_agrees_with_statsmodels(rows):
    first, second = rows[LABELS == 0], rows[LABELS == 2][:25]
    theirs = multivariate.test_mvmean_2indep(first, second)
    assert hotelling(first, second) == pytest.approx((theirs.t2, theirs.statistic, theirs.pvalue), rel=1e-8)


def test_hotelling_copes_with_lost_rank_and_few_rows(rows):
    dependent = np.column_stack([rows, rows[:, 0] + 1, np.ones(120)]).astype(np.float32)
    assert hotelling(dependent[:50], dependent[50:]) == pytest.approx(hotelling(rows[:50], rows[50:]), rel=1e-4)
    assert hotelling(rows[:2], rows[2:4]) is None


def test_the_table_names_the_classes_that_are_alike(rows):
    labels = np.where(np.arange(120) % 6 == 5, 3, LABELS)
    assert hotelling_table(rows, labels, "abcd").endswith("apart: c and d.")


def test_wilks_lambda_agrees_with_statsmodels(rows):
    design = np.column_stack([np.ones(120), INDICATORS[:, 1:]])
    theirs = MANOVA(rows[:, :4], design).mv_test([("class", np.eye(3)[1:])]).results["class"]["stat"]
    assert Scatter(rows, LABELS).wilks_lambda(range(4)) == pytest.approx(theirs.loc["Wilks' lambda", "Value"])


def test_the_partial_test_is_an_analysis_of_covariance(rows):
    full, reduced = (
        OLS(rows[:, 1], np.column_stack([each, rows[:, [0, 3]]])).fit() for each in (INDICATORS, np.ones(120))
    )
    assert Scatter(rows, LABELS).partial_test(1, [0, 3]) == pytest.approx(full.compare_f_test(reduced)[:2])


def test_stepwise_takes_no_noise_and_no_copy(rows):
    with_copy = np.column_stack([rows, rows[:, 0] + 1, np.ones(120)]).astype(np.float32)
    assert sorted(column % 5 for column in select(Scatter(with_copy, LABELS), 0.01)) == [0, 1]


def test_stepwise_drops_a_column_that_later_ones_make_redundant():
    rng, labels = np.random.default_rng(0), np.arange(2000) % 2
    parts = rng.normal(size=(2000, 2)) + labels[:, None]
    scatter = Scatter(np.column_stack([parts.sum(axis=1) + 0.5 * rng.normal(size=2000), parts]), labels)
    assert max(range(3), key=lambda column: scatter.partial_test(column, [])) == 0
    assert sorted(select(scatter, 0.01)) == [1, 2]


def test_the_gradient_agrees_with_finite_differences(rows):
    sizes = (5, 4, 6, 3)
    point = np.random.default_rng(0).normal(size=75)
    errors = [
        [squared_error(sizes, rows, INDICATORS, point + way * step)[0] for way in (1e-6, -1e-6)] for step in np.eye(75)
    ]
    assert squared_error(sizes, rows, INDICATORS, point)[1]() == pytest.approx(
        np.subtract(*np.transpose(errors)) / 2e-6, abs=1e-8
    )


def test_the_direction_is_one_bfgs_update_of_the_identity():
    gradient, step, noise = np.random.default_rng(0).normal(size=(3, 6))
    change = step + 0.3 * noise
    left = np.eye(6) - np.outer(step, change) / (step @ change)
    inverse = left @ left.T + np.outer(step, step) / (step @ change)
    assert secant_direction(gradient, step, change) == pytest.approx(-inverse @ gradient)


def test_descent_solves_rosenbrocks_valley():
    path = list(itertools.islice(descend(lambda x: (rosen(x), lambda: rosen_der(x)), np.array([-1.2, 1])), 3000))
    assert all(later[1] < earlier[1] for earlier, later in itertools.pairwise(path))
    assert path[-1][0] == pytest.approx([1, 1], abs=1e-3)


def examples(rows, labels):
    return Examples(rows.astype(np.float32), labels, np.arange(len(rows)) // 4, ("a", "b"), ("x", "y"))


def test_the_search_finds_a_size_that_can_learn_xor():
    rows = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    labels = (rows.prod(axis=1) > 0).astype(int)
    fitted = secant_mlp(examples(rows[:300], labels[:300]), hidden="1-1,8-8", restarts=2, iterations=400)
    assert "2-8-8-2" in fitted.explanation
    assert (run_steps(fitted.steps, rows[300:]).argmax(axis=1) == labels[300:]).mean() > 0.9
    assert len(SEARCHED) == 28


def test_early_stopping_does_not_learn_noise_and_a_fixed_count_does():
    rng = np.random.default_rng(0)
    noise = examples(rng.normal(size=(60, 2)), rng.integers(2, size=60))
    stopped, fixed = (
        (
            run_steps(secant_mlp(noise, patience=patience, restarts=1).steps, noise.rows).argmax(axis=1) == noise.labels
        ).mean()
        for patience in (100, 0)
    )
    assert stopped < 0.75 < 0.85 < fixed


def test_bad_sizes_are_refused(rows):
    with pytest.raises(UsageError, match="14-14"):
        secant_mlp(examples(rows, LABELS % 2), hidden="14x14")
