"""Folds that keep each group on one side."""

import warnings
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from woodlens.core import Array

FOLDS = 5

Link = tuple[int, int]


def groups_per_class(labels: Array, groups: Array) -> Array:
    return np.bincount(np.unique(np.column_stack([labels, groups]), axis=0)[:, 0])


def grouped_folds(labels: Array, groups: Array, *, folds: int = FOLDS, seed: int = 0) -> Array:
    """Each sample's fold. A class's groups are spread over the folds, and the folds kept alike in size.

    Labels and groups are numbers from 0. There are fewer folds when no class has that many groups.

    >>> sorted(grouped_folds(np.array([0, 0, 0, 1]), np.array([0, 0, 1, 2])).tolist())
    [0, 0, 1, 1]
    """
    from sklearn.model_selection import StratifiedGroupKFold

    fold_of_sample = np.zeros(len(labels), int)
    if (count := min(folds, groups_per_class(labels, groups).max())) > 1:
        # Before scikit-learn 1.8, shuffling broke the stratification.
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        # It warns of classes with fewer samples than folds, which callers report in their own words.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            for fold, (_, held_out) in enumerate(splitter.split(labels, labels, groups)):
                fold_of_sample[held_out] = fold
    return fold_of_sample


def joined(count: int, links: Iterable[Link]) -> Array:
    """For each item, the number of the group that the links put it in."""
    first, second = np.array(list(links), int).reshape(-1, 2).T
    return connected_components(coo_array((np.ones(len(first)), (first, second)), (count, count)), directed=False)[1]


def equal_links(keys: Sequence[Hashable | None]) -> list[Link]:
    """Links between items that have the same key. An item whose key is None gets no link."""
    firsts: dict[Hashable, int] = {}
    return [(firsts.setdefault(key, index), index) for index, key in enumerate(keys) if key is not None]
