import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from woodlens.ml import fit_stages
from woodlens.ml.steps import Examples, run_steps
from woodlens.species.training.learners import decision_tree, forest, fuzzy_rules, nearest_neighbours, ridge, svm


def clouds(seed, *, classes=3, width=5, count=90):
    labels = np.arange(count) % classes
    rows = np.random.default_rng(seed).normal(size=(count, width)) + 2 * np.eye(classes, width)[labels] + 1
    columns = tuple(f"x{column}" for column in range(width))
    return Examples(rows.astype(np.float32), labels, np.arange(count), ("ash", "elm", "oak")[:classes], columns)


@pytest.mark.parametrize("width", [5, 300])
def test_ridge_equals_scikit_learns(width):
    taught, new = clouds(0, width=width), clouds(1, width=width).rows
    reference = Ridge(0.03 * taught.rows.var(axis=0).sum()).fit(taught.rows, np.eye(3)[taught.labels])
    np.testing.assert_allclose(run_steps(ridge(taught).steps, new), reference.predict(new), atol=1e-4)


def test_a_frozen_svm_equals_scikit_learns():
    taught, new = clouds(0), clouds(1).rows
    reference = OneVsRestClassifier(SVC(C=10, gamma=1 / taught.total_variance)).fit(taught.rows, taught.labels)
    np.testing.assert_allclose(run_steps(svm(taught).steps, new), reference.decision_function(new), atol=1e-3)


def test_a_frozen_forest_equals_scikit_learns():
    taught, new = clouds(0), clouds(1).rows
    # Rounded, so that some leaves hold two classes.
    taught = replace(taught, rows=(taught.rows / 2).round() * 2)
    reference = RandomForestClassifier(10, random_state=0).fit(taught.rows, taught.labels)
    np.testing.assert_allclose(forest(taught, trees=10).steps[0](new) / 10, reference.predict_proba(new))


def test_frozen_neighbours_equal_scikit_learns():
    taught, new = clouds(0, classes=2), clouds(1).rows
    reference = KNeighborsClassifier(3).fit(taught.rows, taught.labels)
    assert (run_steps(nearest_neighbours(taught).steps, new).argmax(axis=1) == reference.predict(new)).all()


def test_the_printed_rules_are_the_tree_in_the_features_own_units():
    taught, new = clouds(0), clouds(1).rows * 50
    fitted = fit_stages(replace(taught, rows=taught.rows * 50), [decision_tree])
    rules = re.findall(r"IF (.*) THEN (\w+)", fitted.explanation)

    def holds(condition, row):
        tests = re.findall(r"x(\d) (<=|>) (\S+)", condition)
        return all((row[int(column)] > float(limit)) == (sign == ">") for column, sign, limit in tests)

    by_text = [[name for condition, name in rules if holds(condition, row)] for row in new]
    assert by_text == [[taught.classes[best]] for best in run_steps(fitted.steps, new).argmax(axis=1)]


@pytest.mark.parametrize("t_norm", ["product", "minimum"])
def test_fuzzy_rules_learn_what_no_line_separates(t_norm):
    corners = np.float32([[0, 0], [1, 1], [0, 1], [1, 0]])
    labels = np.tile([0, 0, 1, 1], 5)
    taught = Examples(np.tile(corners, (5, 1)), labels, np.arange(20), ("ash", "oak"), ("depth", "width"))
    fitted = fuzzy_rules(taught, terms=2, t_norm=t_norm)
    assert "IF depth is low AND width is high THEN oak (confidence" in fitted.explanation
    assert run_steps(fitted.steps, np.float32([[0.1, 0.3], [0.9, 0.2], [-50, 70]])).argmax(axis=1).tolist() == [0, 1, 1]


def test_terms_are_trapezoids_joined_by_the_t_norm():
    taught = Examples(np.float32([[0, 0], [1, 1]] * 50), np.arange(100) % 2, np.arange(100), ("a", "b"), ("x", "y"))
    rows, low_and_low = np.float32([[0.25, 0.1], [0.5, 0], [0.5, 0.375]]), np.array([[0, 0]])
    for t_norm, expected in (("product", [1, 0.5, 0.375]), ("minimum", [1, 0.5, 0.5])):
        rules = fuzzy_rules(taught, terms=2, t_norm=t_norm).steps[0]
        np.testing.assert_allclose(np.exp(rules.log_firing(rows, low_and_low))[:, 0], expected, rtol=1e-6)


def test_with_many_terms_a_far_sample_still_gets_the_nearest_rule():
    taught = Examples(np.float32([[0, 0], [1, 1]] * 50), np.arange(100) % 2, np.arange(100), ("a", "b"), ("x", "y"))
    assert run_steps(fuzzy_rules(taught, terms=50).steps, np.float32([[0.6, 0.7]])).argmax() == 1
