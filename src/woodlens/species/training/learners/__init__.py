"""The tables of reductions and learners. Each entry takes `Examples` and its settings, and returns `Fitted`.

scikit-learn is slow to load, so each function imports it only when it runs.
"""

from woodlens.ml import Stage, secant_mlp, stepwise
from woodlens.species.training.learners import fuzzy_rules, reductions, standard, trees

REDUCTIONS: dict[str, Stage] = {
    "pca": reductions.pca,
    "kernel-pca": reductions.kernel_pca,
    "oblique-pca": reductions.oblique_pca,
    "fisher": reductions.fisher,
    "factors": reductions.factors,
    "stepwise": stepwise,
}
LEARNERS: dict[str, Stage] = {
    "linear": standard.ridge,
    "tree": trees.decision_tree,
    "fuzzy": fuzzy_rules.fuzzy_rules,
    "knn": standard.nearest_neighbours,
    "svm": standard.svm,
    "mlp": standard.perceptron,
    "secant-mlp": secant_mlp,
    "pnn": standard.probabilistic_network,
    "boosted": trees.boosted_trees,
    "forest": trees.forest,
}
