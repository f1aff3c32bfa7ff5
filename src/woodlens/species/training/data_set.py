"""The first pass over a classifier's data: which photos can be used, and which must stay together."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from woodlens.core import Array, InputError, Sample, UsageError, noun
from woodlens.io import (
    Columns,
    PathLike,
    SampleSet,
    capture_seconds,
    describe_os_error,
    listing,
    natural_key,
    read_photo,
    read_samples,
)
from woodlens.ml import equal_links, groups_per_class, joined
from woodlens.species.features import fingerprint
from woodlens.species.features.base import Feature
from woodlens.species.features.spectrum_grid import Grid
from woodlens.species.features.store import FeatureStore
from woodlens.species.quality import judged_part, sharpness
from woodlens.species.training import relatives
from woodlens.species.training.usable import keep_usable

Data = PathLike | Sequence[Sample]

_MAY_FLATTER = (
    "The figures may still flatter, since other {} of one tree or specimen can fall on both sides: "
    "name each one's in a group column, or give each tree a subfolder."
)


@dataclass(frozen=True)
class Survey:
    # What messages call the data.
    source: str
    samples: list[Sample]
    classes: tuple[str, ...]
    # Indexes into `classes`.
    labels: Array
    # Numbers from 0.
    groups: Array
    # `FINGERPRINT` records.
    prints: Array
    # Whether every sample's group was given by the user, and is kept to.
    groups_given: bool
    # Each has been told already.
    failures: list[InputError]
    # What a reader of the figures should know.
    notes: list[str]
    # The axis that the spectra share.
    grid: Grid | None


def survey(
    data: Data,
    columns: Columns,
    store: FeatureStore,
    log: Callable[[str], None],
    *,
    to_split: bool,
    usable: Callable[[Sample], bool] = lambda _: True,
    features: Sequence[Feature] = (),
) -> Survey:
    """Read the data. With `to_split`, it must have classes and groups enough to cross-validate.

    Only `usable` samples are kept. Spectra must suit a trained model's `features` or, to be split, each other.
    """
    if isinstance(data, str | os.PathLike):
        source, found = str(data), read_samples(data, columns)
    else:
        source, found = "the samples", SampleSet(list(data))
    grid = keep_usable(found, source, usable, None if to_split else features)
    results = store.map(partial(_fingerprint, store), found.samples, f"Reading {noun(found.samples)}")
    failures = found.failures + [result for result in results if isinstance(result, InputError)]
    for message in (*found.notes, *map(str, failures)):
        log(message)
    samples = [
        sample for sample, result in zip(found.samples, results, strict=True) if not isinstance(result, InputError)
    ]
    if not samples:
        raise UsageError(f"{source}: there is no photo or spectrum that can be used")
    prints = np.array([result for result in results if not isinstance(result, InputError)])

    notes: list[str] = []
    copies = joined(len(samples), _identical(samples) + relatives.copy_links(prints["thumbnail"]))
    kept = _with_one_label(samples, copies, notes)
    samples, prints, copies = [samples[at] for at in np.flatnonzero(kept)], prints[kept], copies[kept]
    classes = tuple(sorted({sample.label for sample in samples}, key=lambda name: (natural_key(name), name)))
    if len(classes) < (2 if to_split else 1):
        for note in notes:
            log(note)
        raise UsageError(
            f"{source}: usable {noun(samples)} of two classes are needed, and it has {listing(classes) or 'none'}"
        )
    labels = np.array([classes.index(sample.label) for sample in samples])
    groups, groups_given = _grouping(samples, labels, prints, copies, notes, to_split=to_split)
    if to_split:
        notes += _thin_classes(classes, labels, groups)
    for note in notes:
        log(note)
    if to_split and not _can_split(labels, groups):
        raise UsageError(f"{source}: accuracy can't be measured with one photo a class: add more photos")
    return Survey(source, samples, classes, labels, groups, prints, groups_given, failures, notes, grid)


def _fingerprint(store: FeatureStore, sample: Sample) -> Array | InputError:
    if (photo := sample.photo) is None:
        return fingerprint.blank_fingerprint()

    def compute() -> Array:
        picture, size, *_ = read_photo(photo, least_side=fingerprint.SIDE)
        taken = capture_seconds(photo) if isinstance(photo, Path) else math.nan
        sharp = sharpness(judged_part(picture))
        return fingerprint.fingerprint(picture, sharpness=sharp, taken_seconds=taken, side=min(size))

    try:
        return store.remembered(f"fingerprints/{sample.digest}", compute)
    except InputError as error:
        return error
    except OSError as error:
        return InputError(sample.photo, describe_os_error(error))


def _identical(samples: Sequence[Sample]) -> list[relatives.Link]:
    """Links between samples that share a photo or a spectrum."""
    owners, digests = zip(
        *((at, digest) for at, sample in enumerate(samples) for digest in sample.digests), strict=True
    )
    return [(owners[first], owners[second]) for first, second in equal_links(digests)]


def _with_one_label(samples: list[Sample], copies: Array, notes: list[str]) -> Array:
    """A mask without the photos that have two labels: which one is wrong can't be told."""
    kept = np.ones(len(samples), bool)
    for photo in np.flatnonzero(np.bincount(copies) > 1):
        members = [samples[at] for at in np.flatnonzero(copies == photo)]
        if len({member.label for member in members}) > 1:
            kept[copies == photo] = False
            named = listing(f"{member.name} ({member.label})" for member in members)
            notes.append(f"Left out, since they are the same photo under different labels: {named}.")
    return kept


def _grouping(
    samples: Sequence[Sample], labels: Array, prints: Array, copies: Array, notes: list[str], *, to_split: bool
) -> tuple[Array, bool]:
    """The strictest grouping that still leaves something to hold out, and whether it is the user's."""
    count = len(samples)
    ungrouped = np.array([sample.group is None for sample in samples])
    given = equal_links([sample.group for sample in samples])
    duplicates = equal_links(copies.tolist()) + list(relatives.edited_links(prints["thumbnail"], labels))
    groups = joined(count, [*given, *duplicates, *relatives.burst_links(prints, labels, ungrouped)])
    if not to_split:
        return groups, not ungrouped.any()
    if _can_split(labels, groups):
        if ungrouped.any():
            lacking = (
                "No groups were given" if ungrouped.all() else f"{ungrouped.sum()} of the {noun(samples)} have no group"
            )
            linked = (np.bincount(groups)[groups[ungrouped]] > 1).sum()
            kept = f"{linked} {noun(samples)} are duplicates or in bursts, and are kept together"
            kept = kept if linked else "No duplicates or bursts were found"
            notes.append(f"{lacking}. {kept}. {_MAY_FLATTER.format(noun(samples))}")
        elif merged := joined(count, given).max() - groups.max():
            notes.append(f"Groups that share a photo or a spectrum are kept together, which leaves {merged} fewer.")
        return groups, not ungrouped.any()

    notes.append(
        f"Each class ({listing(sorted({sample.label for sample in samples}))}) is one group or one burst, "
        "so none can be held out whole. The figures will flatter, "
        'and "unknown" will be said too often: add photos of a second tree or specimen of each class.'
    )
    groups = joined(count, duplicates)
    return groups if _can_split(labels, groups) else joined(count, _identical(samples)), False


def _can_split(labels: Array, groups: Array) -> bool:
    return bool(groups_per_class(labels, groups).max() > 1)


def _thin_classes(classes: Sequence[str], labels: Array, groups: Array) -> list[str]:
    one_photo = np.bincount(labels) == 1
    thin = {"one photo": one_photo, "one group": (groups_per_class(labels, groups) == 1) & ~one_photo}
    return [
        f"Taught but not scored, for having only {what}: {', '.join(np.array(classes)[which])}."
        for what, which in thin.items()
        if which.any()
    ]
