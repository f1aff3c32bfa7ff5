import numpy as np
import pytest
from hypothesis import given, strategies as st

from woodlens.ml import statistics
from woodlens.ml.statistics import grouped_folds
from woodlens.ml.steps import softmax


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=30))
def test_roc_area_is_the_share_of_pairs_in_order_and_a_tie_counts_half(pairs):
    positive, scores = map(np.array, zip(*pairs, (True, 2), (False, 3), strict=True))
    in_order = (np.sign(scores[positive, None] - scores[~positive]) + 1) / 2
    assert statistics.roc_area(positive, scores) == pytest.approx(in_order.mean())
    assert np.isnan(statistics.roc_area(positive[positive], scores[positive]))


def test_the_temperature_that_made_the_labels_is_found():
    generator = np.random.default_rng(0)
    scores = generator.normal(size=(4000, 5))
    scores[:500, 0] = -np.inf
    labels = (scores / 0.4 + generator.gumbel(size=scores.shape)).argmax(axis=1)
    temperature = statistics.fit_temperature(scores, labels)
    right = scores.argmax(axis=1) == labels
    assert temperature == pytest.approx(0.4, rel=0.05)
    assert statistics.calibration_error(softmax(scores / temperature).max(axis=1), right) < 0.03
    assert statistics.calibration_error(softmax(scores).max(axis=1), right) > 0.15


def test_a_few_right_answers_do_not_earn_certainty():
    labels = np.arange(8) % 2
    scores = np.eye(2)[labels]
    assert softmax(scores / statistics.fit_temperature(scores, labels)).max() == pytest.approx(0.9, abs=0.01)


def test_the_bootstrap_counts_groups_and_not_photos():
    gains = np.repeat([1.0, 1, 1, 0, -1], 40)
    by_photo, by_group = (statistics.bootstrap_means(gains, np.arange(200) // size) for size in (1, 40))
    assert statistics.two_sided_p(by_photo) < 0.01 < 0.2 < statistics.two_sided_p(by_group)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), min_size=1, max_size=60), st.integers(0, 9))
def test_a_group_is_never_split(samples, seed):
    labels, groups = np.array(samples).T
    folds = grouped_folds(labels, groups, seed=seed)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))


@given(st.lists(st.lists(st.integers(1, 9), min_size=2, max_size=7), min_size=2, max_size=6))
def test_a_class_with_two_trees_is_in_every_training_part(tree_sizes):
    sizes = np.concatenate(tree_sizes)
    labels = np.repeat(np.arange(len(tree_sizes)), list(map(sum, tree_sizes)))
    folds = grouped_folds(labels, np.repeat(np.arange(len(sizes)), sizes))
    assert all(set(labels[folds != fold]) == set(labels) for fold in folds)
