"""Learning a fuzzy rule base: a rule for each occupied cell of a grid (Wang and Mendel), weighted by confidence."""

from typing import Annotated

import numpy as np
from pydantic import Field

from woodlens.core import Array
from woodlens.ml import Activation, Examples, Fitted, FuzzyGrid, FuzzyRules, TNorm, softmax

_TERM_NAMES = {
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("very low", "low", "high", "very high"),
    5: ("very low", "low", "medium", "high", "very high"),
}
# The outer terms are centred on these percentiles, so that one stray value can't stretch the grid.
_SPAN = (2, 98)
_ROWS_AT_ONCE = 256


def fuzzy_rules(
    examples: Examples, *, terms: Annotated[int, Field(ge=2, le=50)] = 5, t_norm: TNorm = "minimum"
) -> Fitted:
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
    return Fitted((rules, Activation("log_share")), _explain(rules, examples))


def _confidences(grid: FuzzyGrid, examples: Examples, antecedents: Array, consequents: Array) -> Array:
    """For each rule, the share of its firing over the training rows that comes from its own class (Ishibuchi)."""
    confidences = []
    for start in range(0, len(antecedents), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        shares = softmax(grid.log_firing(examples.rows, antecedents[part]).T)
        confidences.append((shares * (consequents[part, None] == examples.labels)).sum(axis=1))
    return np.concatenate(confidences)


def _explain(rules: FuzzyRules, examples: Examples) -> str:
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
