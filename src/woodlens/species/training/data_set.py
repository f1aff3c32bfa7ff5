"""A classifier's data set: which samples can be used, which must stay together in a split, and their features."""

import io
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from woodlens.core import Array, InputError, Log, Progress, Sample, UsageError, map_with_progress, no_progress, noun
from woodlens.io import (
    USUAL_COLUMNS,
    Columns,
    PathLike,
    SampleSet,
    describe_os_error,
    listing,
    natural_key,
    read_samples,
)
from woodlens.ml import FOLDS, Cache, Link, RunOptions, equal_links, groups_per_class, joined
from woodlens.species.features.base import Feature, picture_reader
from woodlens.species.spectrum_preprocessing import Grid, common_grid
from woodlens.species.training import duplicates

Data = PathLike | Sequence[Sample]

_MAY_FLATTER = (
    "The figures may still flatter, since other {} of one tree or specimen can fall on both sides: "
    "name each one's in a group column, or give each tree a subfolder."
)


class FeatureStore:
    """Extracts each sample's features once, however many folds, methods and runs ask for them."""

    def __init__(self, disk: Cache, progress: Progress = no_progress) -> None:
        self.disk = disk
        self.progress = progress
        # Time spent in `extracted` so far.
        self.seconds = 0.0
        self._memory: dict[str, Array] = {}

    def extracted(self, features: Sequence[Feature], samples: Sequence[Sample]) -> list[list[Any]]:
        """For each sample, what each feature extracts from it: an array, or None where it lacks that input."""
        started = time.perf_counter()
        missing = [
            sample
            for sample in samples
            if any(_is_kept(each, sample) and _key(each, sample) not in self._memory for each in features)
        ]
        if missing:
            map_with_progress(partial(self._of_sample, features), missing, self.progress, "Extracting features")
        self.seconds += time.perf_counter() - started
        return [self._of_sample(features, sample) for sample in samples]

    def remembered(self, key: str, compute: Callable[[], Array]) -> Array:
        """The array of this key from memory or from the disk. If neither has it, it is computed and kept."""
        if key in self._memory:
            return self._memory[key]
        if stored := self.disk.get(key):
            return self._memory.setdefault(key, np.load(io.BytesIO(stored)))
        np.save(file := io.BytesIO(), array := compute(), allow_pickle=False)
        self.disk.put(key, file.getvalue())
        return self._memory.setdefault(key, array)

    def _of_sample(self, features: Sequence[Feature], sample: Sample) -> list[Array | None]:
        picture = picture_reader(sample.photo)

        def extract(feature: Feature) -> Any:
            return feature.extract_from(sample, picture)

        return [
            self.remembered(_key(each, sample), partial(extract, each)) if _is_kept(each, sample) else extract(each)
            for each in features
        ]


@dataclass(frozen=True)
class TrainingSet:
    """The training part of a split, or all the data. A method sees nothing else."""

    samples: list[Sample]
    # The classes that have a sample here. The predictor's scores must be in this order.
    classes: tuple[str, ...]
    # Indexes into `classes`.
    labels: Array
    groups: Array
    store: FeatureStore
    seed: int
    log: Log
    # The axis that all of the data's spectra cover, if it has any.
    grid: Grid | None = None

    def subset(self, chosen: Array) -> TrainingSet:
        """The samples that a mask or indexes choose, with only their classes."""
        taught, labels = np.unique(self.labels[chosen], return_inverse=True)
        samples = [self.samples[at] for at in np.arange(len(self.samples))[chosen]]
        classes = tuple(self.classes[label] for label in taught)
        return TrainingSet(samples, classes, labels, self.groups[chosen], self.store, self.seed, self.log, self.grid)


@dataclass(frozen=True, kw_only=True)
class DataSet(TrainingSet):
    """All the usable samples, with what was found while reading them. Its groups are numbered from 0."""

    # What messages call the data.
    source: str
    # One record a sample, from `duplicates.fingerprint`.
    fingerprints: Array
    # Whether the user gave every sample's group, and the splits keep to those groups.
    groups_given: bool
    # The inputs that were skipped. Each has been logged already.
    failures: list[InputError]
    # What a reader of the figures should know.
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class ClassifierOptions(RunOptions):
    # The number of folds in cross-validation. 0 leaves one group out at a time.
    folds: int = FOLDS
    columns: Columns = USUAL_COLUMNS
    cache: bool = True


def read_data_set(
    data: Data,
    options: ClassifierOptions,
    *,
    usable: Callable[[Sample], bool] = lambda _: True,
    features: Sequence[Feature] | None = None,
) -> DataSet:
    """Read the data, and keep the `usable` samples.

    To score a trained model, give its `features`: the spectra must then suit them. Without `features`, the data is
    for training, so the spectra must suit each other, and there must be enough classes and groups to cross-validate.
    """
    store = FeatureStore(Cache.of_user() if options.cache else Cache(None), options.progress)
    log, to_split = options.log, features is None
    if isinstance(data, str | os.PathLike):
        source, found = str(data), read_samples(data, options.columns)
    else:
        source, found = "the samples", SampleSet(list(data))
    grid = _keep_usable(found, source, usable, features)
    reading = f"Reading {noun(found.samples)}"
    results = map_with_progress(partial(_fingerprint, store), found.samples, options.progress, reading)
    failures = found.failures + [result for result in results if isinstance(result, InputError)]
    for message in (*found.notes, *map(str, failures)):
        log(message)
    samples = [each for each, own in zip(found.samples, results, strict=True) if not isinstance(own, InputError)]
    if not samples:
        raise UsageError(f"{source}: there is no photo or spectrum that can be used")
    fingerprints = np.array([result for result in results if not isinstance(result, InputError)])

    notes: list[str] = []
    copies = joined(len(samples), _identical(samples) + duplicates.copy_links(fingerprints["thumbnail"]))
    kept = _with_one_label(samples, copies, notes)
    samples, fingerprints, copies = [samples[at] for at in np.flatnonzero(kept)], fingerprints[kept], copies[kept]
    classes = tuple(sorted({sample.label for sample in samples}, key=lambda name: (natural_key(name), name)))
    if len(classes) < (2 if to_split else 1):
        for note in notes:
            log(note)
        raise UsageError(
            f"{source}: usable {noun(samples)} of two classes are needed, and it has {listing(classes) or 'none'}"
        )
    labels = np.array([classes.index(sample.label) for sample in samples])
    groups, groups_given = _grouping(samples, labels, fingerprints, copies, notes, to_split=to_split)
    if to_split:
        notes += _thin_classes(classes, labels, groups)
    for note in notes:
        log(note)
    if to_split and not _can_split(labels, groups):
        raise UsageError(f"{source}: accuracy can't be measured with one photo a class: add more photos")
    return DataSet(
        samples, classes, labels, groups, store, options.seed, log, grid,
        source=source, fingerprints=fingerprints, groups_given=groups_given, failures=failures, notes=notes,
    )  # fmt: skip


def _fingerprint(store: FeatureStore, sample: Sample) -> Array | InputError:
    if sample.photo is None:
        return duplicates.blank_fingerprint()
    try:
        return store.remembered(f"fingerprints/{sample.digest}", partial(duplicates.fingerprint, sample.photo))
    except InputError as error:
        return error
    except OSError as error:
        return InputError(sample.photo, describe_os_error(error))


def _identical(samples: Sequence[Sample]) -> list[Link]:
    """Links between samples that share a photo or a spectrum."""
    owners, digests = zip(*((at, own) for at, each in enumerate(samples) for own in each.digests), strict=True)
    return [(owners[first], owners[second]) for first, second in equal_links(digests)]


def _with_one_label(samples: list[Sample], copies: Array, notes: list[str]) -> Array:
    """A mask that leaves out each photo that occurs under two labels, since either label may be the wrong one."""
    kept = np.ones(len(samples), bool)
    for photo in np.flatnonzero(np.bincount(copies) > 1):
        members = [samples[at] for at in np.flatnonzero(copies == photo)]
        if len({member.label for member in members}) > 1:
            kept[copies == photo] = False
            named = listing(f"{member.name} ({member.label})" for member in members)
            notes.append(f"Left out, since they are the same photo under different labels: {named}.")
    return kept


def _grouping(
    samples: Sequence[Sample], labels: Array, fingerprints: Array, copies: Array, notes: list[str], *, to_split: bool
) -> tuple[Array, bool]:
    """The strictest grouping that still leaves something to hold out, and whether it is the user's."""
    count = len(samples)
    ungrouped = np.array([sample.group is None for sample in samples])
    given = equal_links([sample.group for sample in samples])
    same_photo = equal_links(copies.tolist()) + list(duplicates.edited_links(fingerprints["thumbnail"], labels))
    groups = joined(count, [*given, *same_photo, *duplicates.burst_links(fingerprints, labels, ungrouped)])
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
    groups = joined(count, same_photo)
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


def _keep_usable(
    found: SampleSet, source: str, usable: Callable[[Sample], bool], features: Sequence[Feature] | None
) -> Grid | None:
    """Remove the unusable samples from `found`, and note why.

    Returns the axis that the spectra share, unless a trained model's `features` are given, which have their own.
    """
    if found.samples and not any(map(usable, found.samples)):
        raise UsageError(
            f"{source}: it has {noun(found.samples)}, which the method or model doesn't read: choose another"
        )
    if lacking := [sample.name for sample in found.samples if not usable(sample)]:
        found.notes.append(f"Left out, for lacking the photo or the spectrum that is needed: {listing(lacking)}.")
    samples = list(filter(usable, found.samples))
    spectra = [spectrum for sample in samples for spectrum in sample.spectra]
    grid = common_grid(spectra) if spectra and features is None else None
    if grid:
        span = f"{grid.x[0]:g} to {grid.x[-1]:g} {grid.x_unit}"
        found.notes.append(f"Spectra: {len(grid.x)} points from {span}; the unit of y is {grid.y_unit}.")
    found.samples = []
    for sample in samples:
        try:
            _check_spectra(sample, grid, features or ())
        except InputError as error:
            found.failures.append(error)
            # Its photo may still serve.
            if sample.photo is not None and usable(rest := replace(sample, spectra=())):
                found.samples.append(rest)
        else:
            found.samples.append(sample)
    return grid


def _check_spectra(sample: Sample, grid: Grid | None, features: Sequence[Feature]) -> None:
    if grid:
        for spectrum in sample.spectra:
            grid.resample(spectrum)
    for feature in features:
        if feature.reads == "spectrum":
            feature.extract_from(sample, picture_reader(None))


def _is_kept(feature: Feature, sample: Sample) -> bool:
    """Only features of photos are cached. A spectrum is quicker to resample than to read from the cache."""
    return feature.reads == "photo" and sample.photo is not None


def _key(feature: Feature, sample: Sample) -> str:
    return f"{feature.cache_key}/{sample.digest[:32]}"
