"""Bressane's bark texture methods (doctoral thesis, UNESP, 2017), and a classical baseline."""

from woodlens.methods.recipe import Recipe
from woodlens.methods.table import Method

_THESIS_FEATURES = ("first-order", "glcm")

METHODS = (
    Method(
        "bark-tree",
        "classifier",
        "Bressane: 70 first-order and co-occurrence features, and a decision tree",
        Recipe(_THESIS_FEATURES, None, "tree"),
    ),
    Method(
        "bark-fuzzy",
        "classifier",
        "Bressane: 20 factors of those 70 features, and a fuzzy rule base",
        Recipe(_THESIS_FEATURES, "factors", "fuzzy"),
    ),
    Method("lbp", "classifier", "Local binary patterns at three radii, and an SVM", Recipe(("lbp",), None, "svm")),
)
