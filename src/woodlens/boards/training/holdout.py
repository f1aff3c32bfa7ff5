"""Holding whole boards out of a detector's training."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from woodlens.core import Array, LabelledPicture, UsageError, count_kinds
from woodlens.ml import equal_links, joined

HELD_OUT_SHARE = 0.15
# Without boards, the pictures are cut into this many runs of names.
_RUNS = 13
_TRIES = 200
_MAY_FLATTER = (
    ". If one board's pictures fall on both sides the scores flatter: "
    "give each board a subfolder, or add a table with file and board columns"
)


class Holdout(NamedTuple):
    taught: list[LabelledPicture]
    held_out: list[LabelledPicture]
    # How they were parted.
    basis: str


def hold_out(pictures: Sequence[LabelledPicture], digests: Sequence[str], seed: int, source: object) -> Holdout:
    """The data's own validation part if no board straddles it, or else about 15% of the boards and of each kind.

    Pictures with equal `digests` are copies, and stay together.
    """
    given, counts = np.array([picture.split == "val" for picture in pictures]), _counts(pictures)
    copies = equal_links(digests) + equal_links([None if each.group else each.origin for each in pictures])
    boards = joined(len(pictures), copies + equal_links([picture.group for picture in pictures]))
    has_boards = any(picture.group for picture in pictures)
    if _is_usable(counts, given) and not set(boards[given]) & set(boards[~given]):
        return _parted(pictures, given, "the data's own validation part is held out" + _MAY_FLATTER * (not has_boards))
    if has_boards and _is_usable(counts, held := _best(counts, boards, seed)):
        return _parted(pictures, held, f"{len(set(boards[held]))} of {len(set(boards))} boards are held out")
    runs = np.arange(len(pictures)) * _RUNS // len(pictures)
    held = _best(counts, joined(len(pictures), copies + equal_links(runs.tolist())), seed)
    if not counts[held, 1:].any() or not counts[~held, 1:].any():
        raise UsageError(f"{source}: defects must be labelled in at least two pictures, so that one can be held out")
    cause = "no board can be spared whole" if has_boards else "no boards are named"
    return _parted(pictures, held, f"{cause}, so runs of consecutive pictures are held out{_MAY_FLATTER}")


def _counts(pictures: Sequence[LabelledPicture]) -> Array:
    """A row a picture: 1 for the picture itself, and then its labels of each kind."""
    kinds = list(count_kinds(pictures))
    return np.array([[1, *map(count_kinds([picture]).__getitem__, kinds)] for picture in pictures])


def _is_usable(counts: Array, held: Array) -> bool:
    """Something can be scored, and no kind of more than a few labels is lost to training."""
    taught, total = counts[~held, 1:].sum(axis=0), counts[:, 1:].sum(axis=0)
    return bool(taught.any() and (taught < total).any() and (taught > 0)[total >= 10].all())


def _best(counts: Array, groups: Array, seed: int) -> Array:
    """Of many random draws of groups, the one whose shares come nearest to the wanted one."""
    numbers = np.unique(groups, return_inverse=True)[1]
    shares = np.zeros((numbers.max() + 1, counts.shape[1]))
    np.add.at(shares, numbers, counts / counts.sum(axis=0))
    rng, best, least = np.random.default_rng(seed), np.arange(0), np.inf
    for _ in range(_TRIES):
        order = rng.permutation(len(shares))
        held = shares[order].cumsum(axis=0)
        misfits = np.abs(held - HELD_OUT_SHARE).sum(axis=1) + 0.2 * (held == 0).sum(axis=1)
        misfits += 10 * (held[:, 1:] > 0.999).sum(axis=1) + 5 * ~held[:, 1:].any(axis=1)
        if misfits.min() < least:
            best, least = order[: misfits.argmin() + 1], misfits.min()
    return np.isin(numbers, best)


def _parted(pictures: Sequence[LabelledPicture], held: Array, basis: str) -> Holdout:
    return Holdout(list(compress(pictures, ~held)), list(compress(pictures, held)), basis)
