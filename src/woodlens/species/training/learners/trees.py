"""A decision tree that prints its rules, boosted trees and a random forest."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pydantic import PositiveInt
from scipy.sparse import csr_array, vstack

from woodlens.core import Array
from woodlens.ml import Activation, Examples, Fitted, Trees

_IMPORTANCES_SHOWN = 10


def decision_tree(examples: Examples, *, max_depth: PositiveInt = 8, min_leaf: PositiveInt = 2) -> Fitted:
    from sklearn.tree import DecisionTreeClassifier

    # With a class or two of a few photos, a leaf of several would leave no split to make.
    leaf = min(min_leaf, max(int(np.median(np.bincount(examples.labels))) // 2, 1))
    model = DecisionTreeClassifier(
        criterion="entropy", max_depth=max_depth, min_samples_leaf=leaf, random_state=examples.seed
    ).fit(examples.rows, examples.labels)
    rules = [text for _, text in sorted(_rules(model.tree_, examples, 0, {}), reverse=True)]
    explanation = [_importances(model, examples), f"{len(rules)} rules, the most used first:", *rules]
    return _frozen([model.tree_], [model.tree_.value[:, 0]], "\n".join(explanation))


def forest(examples: Examples, *, trees: PositiveInt = 100) -> Fitted:
    from sklearn.ensemble import RandomForestClassifier

    model = RandomForestClassifier(trees, random_state=examples.seed).fit(examples.rows, examples.labels)
    grown = [each.tree_ for each in model.estimators_]
    return _frozen(grown, [tree.value[:, 0] for tree in grown], _importances(model, examples))


def boosted_trees(examples: Examples, *, rounds: PositiveInt = 50) -> Fitted:
    """Deep trees boosted by reweighting (SAMME), which is the nearest open method to the thesis's C5.0."""
    from sklearn.ensemble import AdaBoostClassifier
    from sklearn.tree import DecisionTreeClassifier

    # Leaves are limited, since boosting would end after one round if a tree fitted the rows exactly.
    leaves = max(len(examples.rows) // 8, len(examples.classes) + 1)
    tree = DecisionTreeClassifier(max_leaf_nodes=leaves, max_features="sqrt")
    model = AdaBoostClassifier(tree, n_estimators=rounds, random_state=examples.seed)
    grown = [each.tree_ for each in model.fit(examples.rows, examples.labels).estimators_]
    one_vote = np.eye(len(examples.classes))
    votes = [
        weight * one_vote[tree.value[:, 0].argmax(axis=1)]
        for tree, weight in zip(grown, model.estimator_weights_, strict=False)
    ]
    return _frozen(grown, votes, "")


def _frozen(trees: Sequence[Any], votes: Sequence[Array], explanation: str) -> Fitted:
    roots = np.cumsum([0, *(tree.node_count for tree in trees)])[:-1]
    children, leaf_votes = [], []
    for tree, root, tree_votes in zip(trees, roots, votes, strict=True):
        pairs = np.column_stack([tree.children_left, tree.children_right])
        children.append(root + np.where(pairs < 0, np.arange(tree.node_count)[:, None], pairs))
        leaf_votes.append(csr_array(tree_votes * (pairs[:, :1] < 0)))
    table = vstack(leaf_votes, format="csr")
    step = Trees(
        roots=roots,
        columns=np.concatenate([np.maximum(tree.feature, 0) for tree in trees], dtype=np.int32),
        thresholds=np.concatenate([tree.threshold for tree in trees]),
        children=np.concatenate(children, dtype=np.int32),
        vote_starts=table.indptr,
        vote_classes=table.indices,
        vote_weights=table.data,
        class_count=int(table.shape[1]),
    )
    return Fitted((step, Activation("log_share")), explanation)


def _rules(tree: Any, examples: Examples, node: int, tests: dict[tuple[int, str], float]) -> Iterator[tuple[int, str]]:
    """Each leaf under a node, as its count of rows and its rule. A later test of a column replaces a looser one."""
    if tree.children_left[node] >= 0:
        for sign, child in (("<=", tree.children_left[node]), (">", tree.children_right[node])):
            yield from _rules(tree, examples, child, tests | {(tree.feature[node], sign): tree.threshold[node]})
        return
    condition = " AND ".join(
        f"{examples.columns[column]} {sign} {examples.in_own_units(column, threshold):.5g}"
        for (column, sign), threshold in tests.items()
    )
    shares, count = tree.value[node, 0], tree.n_node_samples[node]
    conclusion = f"{examples.classes[shares.argmax()]} ({shares.max():.0%} of {count})"
    yield count, f"  IF {condition or 'anything'} THEN {conclusion}"


def _importances(model: Any, examples: Examples) -> str:
    shares = model.feature_importances_
    strongest = [column for column in np.argsort(-shares)[:_IMPORTANCES_SHOWN] if shares[column] > 0]
    return "\n".join(["Importance:", *(f"  {shares[column]:6.1%}  {examples.columns[column]}" for column in strongest)])
