"""The learners, which `LEARNERS` lists. Each takes `Examples` and its settings, and is frozen into plain steps.

scikit-learn is slow to load, so each function imports it only when it runs.
"""

import warnings
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.linalg import solve
from scipy.sparse import csr_array, vstack

from woodlens.core import Array
from woodlens.ml import (
    Activation,
    Affine,
    Examples,
    Fitted,
    FuzzyGrid,
    FuzzyRules,
    Kernel,
    Neighbours,
    Stage,
    TNorm,
    Trees,
    affine,
    secant_mlp,
    softmax,
)

# Least squares favours the large classes. Dividing a class's target by this power of its size evens that out.
_SIZE_POWER = 0.2

_IMPORTANCES_SHOWN = 10

_TERM_NAMES = {
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("very low", "low", "high", "very high"),
    5: ("very low", "low", "medium", "high", "very high"),
}
# The outer fuzzy terms are centred on these percentiles, so that one stray value can't stretch the grid.
_SPAN = (2, 98)
_ROWS_AT_ONCE = 256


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


def decision_tree(examples: Examples, *, max_depth: PositiveInt = 8, min_leaf: PositiveInt = 2) -> Fitted:
    from sklearn.tree import DecisionTreeClassifier

    # With a class or two of a few photos, a leaf of several would leave no split to make.
    leaf = min(min_leaf, max(int(np.median(np.bincount(examples.labels))) // 2, 1))
    model = DecisionTreeClassifier(
        criterion="entropy", max_depth=max_depth, min_samples_leaf=leaf, random_state=examples.seed
    ).fit(examples.rows, examples.labels)
    rules = [text for _, text in sorted(_tree_rules(model.tree_, examples, 0, {}), reverse=True)]
    explanation = [_importances(model, examples), f"{len(rules)} rules, the most used first:", *rules]
    return _frozen_trees([model.tree_], [model.tree_.value[:, 0]], "\n".join(explanation))


def forest(examples: Examples, *, trees: PositiveInt = 100) -> Fitted:
    from sklearn.ensemble import RandomForestClassifier

    model = RandomForestClassifier(trees, random_state=examples.seed).fit(examples.rows, examples.labels)
    grown = [each.tree_ for each in model.estimators_]
    return _frozen_trees(grown, [tree.value[:, 0] for tree in grown], _importances(model, examples))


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
    return _frozen_trees(grown, votes, "")


def fuzzy_rules(
    examples: Examples, *, terms: Annotated[int, Field(ge=2, le=50)] = 5, t_norm: TNorm = "minimum"
) -> Fitted:
    """A rule for each occupied cell of a grid (Wang and Mendel), weighted by its confidence."""
    low, high = np.percentile(examples.rows, _SPAN, axis=0)
    grid = FuzzyGrid(low, np.where(high > low, high - low, 1) / (terms - 1), terms, t_norm)
    cells = np.rint(grid.positions(examples.rows)).astype(np.uint8)
    # A cell with rows of two classes gives two rules, which share its confidence.
    found, support = np.unique(np.column_stack([cells, examples.labels]), axis=0, return_counts=True)
    found = found[np.argsort(-support, kind="stable")]
    antecedents, consequents = found[:, :-1].astype(np.uint8), found[:, -1]
    confidences = _confidences(grid, examples, antecedents, consequents)
    rules = FuzzyRules(
        grid.origins, grid.spacings, terms, t_norm, antecedents, consequents, confidences, len(examples.classes)
    )
    return Fitted((rules, Activation("log_share")), _explain_fuzzy(rules, examples))


LEARNERS: dict[str, Stage] = {
    "linear": ridge,
    "tree": decision_tree,
    "fuzzy": fuzzy_rules,
    "knn": nearest_neighbours,
    "svm": svm,
    "mlp": perceptron,
    "secant-mlp": secant_mlp,
    "pnn": probabilistic_network,
    "boosted": boosted_trees,
    "forest": forest,
}


def _frozen_trees(trees: Sequence[Any], votes: Sequence[Array], explanation: str) -> Fitted:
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


def _tree_rules(
    tree: Any, examples: Examples, node: int, tests: dict[tuple[int, str], float]
) -> Iterator[tuple[int, str]]:
    """Each leaf under a node, as its count of rows and its rule. A later test of a column replaces a looser one."""
    if tree.children_left[node] >= 0:
        for sign, child in (("<=", tree.children_left[node]), (">", tree.children_right[node])):
            yield from _tree_rules(tree, examples, child, tests | {(tree.feature[node], sign): tree.threshold[node]})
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


def _confidences(grid: FuzzyGrid, examples: Examples, antecedents: Array, consequents: Array) -> Array:
    """For each rule, the share of its firing over the training rows that comes from its own class (Ishibuchi)."""
    confidences = []
    for start in range(0, len(antecedents), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        shares = softmax(grid.log_firing(examples.rows, antecedents[part]).T)
        confidences.append((shares * (consequents[part, None] == examples.labels)).sum(axis=1))
    return np.concatenate(confidences)


def _explain_fuzzy(rules: FuzzyRules, examples: Examples) -> str:
    names = _TERM_NAMES.get(rules.terms) or tuple(f"level {term + 1}" for term in range(rules.terms))
    lines = [f"Centres of the terms ({', '.join(names)}):"]
    for column, (origin, spacing) in enumerate(zip(rules.origins, rules.spacings, strict=True)):
        centres = (examples.in_own_units(column, origin + term * spacing) for term in range(rules.terms))
        lines.append(f"  {examples.columns[column]}: {', '.join(f'{centre:.3g}' for centre in centres)}")
    lines.append(f"{len(rules.antecedents)} rules, the most used first, with the {rules.t_norm} as AND:")
    for cell, label, confidence in zip(rules.antecedents, rules.consequents, rules.confidences, strict=True):
        condition = " AND ".join(f"{name} is {names[term]}" for name, term in zip(examples.columns, cell, strict=True))
        lines.append(f"  IF {condition} THEN {examples.classes[label]} (confidence {confidence:.2f})")
    return "\n".join(lines)
