"""Folds that keep each group on one side."""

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
    members = np.zeros((groups.max() + 1, labels.max() + 1))
    np.add.at(members, (groups, labels), 1)
    # As shares of each class, so that a rare class weighs as much as a common one.
    shares = members / np.maximum(members.sum(axis=0), 1)
    filled = np.zeros((min(folds, groups_per_class(labels, groups).max()), members.shape[1]))
    sizes = np.zeros(len(filled))
    fold_of_group = np.zeros(len(members), int)
    for group in np.lexsort((np.random.default_rng(seed).random(len(members)), -shares.max(axis=1))):
        fold = fold_of_group[group] = np.lexsort((sizes, (filled @ shares[group]).round(12)))[0]
        filled[fold] += shares[group]
        sizes[fold] += members[group].sum()
    return fold_of_group[groups]


def joined(count: int, links: Iterable[Link]) -> Array:
    """For each item, the number of the group that the links put it in."""
    first, second = np.array(list(links), int).reshape(-1, 2).T
    return connected_components(coo_array((np.ones(len(first)), (first, second)), (count, count)), directed=False)[1]


def equal_links(keys: Sequence[Hashable | None]) -> list[Link]:
    """Links between items that have the same key. An item whose key is None gets no link."""
    firsts: dict[Hashable, int] = {}
    return [(firsts.setdefault(key, index), index) for index, key in enumerate(keys) if key is not None]
