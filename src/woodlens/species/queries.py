"""Sorts the sources of `identify` into queries. A query is the photos and spectra that get one answer together."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from woodlens.core import InputError, Log, Sample, Spectrum, UsageError, attempt
from woodlens.io import (
    IMAGE_SUFFIXES,
    SPECTRUM_SUFFIXES,
    TABLE_SUFFIXES,
    USUAL_COLUMNS,
    Columns,
    NoSpectrumError,
    PictureSource,
    SampleSet,
    expand_paths,
    names_files,
    read_readings,
    read_sample_table,
    read_wide_table,
    source_name,
)

# `auto` joins what a table puts in one group, and a photo with the spectrum of the same name.
By = Literal["auto", "photo", "folder", "all"]
Source = PictureSource | Spectrum | Sample


@dataclass(frozen=True)
class Query:
    source: str
    samples: Sequence[Sample]
    # Files that belong with these, and could not be read.
    refused: Sequence[str] = ()


@dataclass
class _QueryPlanner:
    by: By
    inputs: Collection[str]
    log: Log
    # The key is the answer's name, and a second value that separates two answers of the same name.
    samples: dict[tuple[str, object], list[Sample]] = field(default_factory=lambda: defaultdict(list))
    failures: list[InputError] = field(default_factory=list)
    # The answers that have one file so far, by its path without the suffix.
    unpaired: dict[Path, list[Sample]] = field(default_factory=dict)
    # Unreadable files, by what they would have joined: a key of `samples`, a sample, or a file's `_join_key`.
    refused: dict[object, list[str]] = field(default_factory=lambda: defaultdict(list))

    def query(self, key: tuple[str, object]) -> Query:
        samples = self.samples[key]
        join_keys = [key, *samples, *(self._join_key(file) for sample in samples for file in sample.files)]
        refused = (name for each in dict.fromkeys(join_keys) for name in self.refused.get(each, ()))
        return Query(key[0], samples, [each.source for each in self.failures] if self.by == "all" else list(refused))

    def _join_key(self, file: Path) -> Path:
        """A path that is the same for all files that get one answer."""
        if self.by == "folder":
            return file.parent
        return file.with_suffix("") if self.by == "auto" and len(self.inputs) > 1 and file.name else file

    def add(self, sample: Sample) -> list[Sample]:
        """Returns the samples of the answer that it joins."""
        name = sample.spectra[0].source if sample.photo is None else source_name(sample.photo)
        key: tuple[str, object] = (name, len(self.samples))
        if self.by == "all":
            key = next(iter(self.samples), key)
        elif self.by == "folder" and sample.files:
            key = (str(sample.files[0].parent), None)
        self.samples[key].append(sample)
        return self.samples[key]

    def add_path(self, path: Path, columns: Columns) -> None:
        reads_spectra = "spectrum" in self.inputs
        if path.suffix.lower() in TABLE_SUFFIXES and not path.is_dir():
            wide = read_wide_table(path)
            if wide or not reads_spectra or columns != USUAL_COLUMNS or names_files(path):
                self._add_table(path, read_sample_table(path, columns, wide, needs_labels=False))
                return
        suffixes = (IMAGE_SUFFIXES if "photo" in self.inputs else set()) | (
            SPECTRUM_SUFFIXES if reads_spectra else set()
        )
        # Photos come first, so that a pair goes by its photo's name.
        for file in sorted(expand_paths([path], suffixes), key=lambda file: file.suffix.lower() not in IMAGE_SUFFIXES):
            if error := attempt(file, partial(self._add_file, file)):
                if file != path and isinstance(error, NoSpectrumError) and error.may_be_other_file:
                    self.log(f"{file}: passed over, as it holds no spectrum")
                else:
                    self.failures.append(error)
                    self.refused[self._join_key(file)].append(str(file))

    def _add_file(self, file: Path) -> None:
        samples, stem = samples_in(file, self.inputs), self._join_key(file)
        partner = self.unpaired.pop(stem, None)
        if self.by == "auto" and len(self.inputs) > 1 and partner and partner[0].inputs != samples[0].inputs:
            partner += samples
        elif self.by == "auto" and len(self.inputs) > 1 and len(samples) == 1:
            self.unpaired[stem] = self.add(samples[0])
        else:
            for sample in samples:
                self.add(sample)

    def _add_table(self, path: Path, table: SampleSet) -> None:
        self.log("\n".join(table.notes))
        self.failures += table.failures or ([] if table.samples else [InputError(path, "the table has no rows")])
        # Trees are often numbered afresh for each species.
        uses = Counter(group for group, _ in {(each.group, each.label) for each in table.samples if each.label})

        def key(group: str, label: str) -> tuple[str, object]:
            return f"{group} ({label})" if uses[group] > 1 else group, path

        for sample in table.samples:
            if self.by == "auto" and sample.group:
                self.samples[key(sample.group, sample.label)].append(sample)
            else:
                self.add(sample)
        for name, label, group, rest in table.refused:
            self.refused[key(group, label) if self.by == "auto" and group else rest].append(name)


def plan_queries(
    sources: Source | Iterable[Source],
    inputs: Collection[str],
    *,
    by: By,
    columns: Columns,
    log: Log = lambda _note: None,
) -> tuple[list[Query], list[InputError]]:
    """`inputs` is what the model reads: "photo", "spectrum" or both."""
    if by not in get_args(By):
        raise UsageError(f'by is "{by}": choose from {", ".join(get_args(By))}')
    plan = _QueryPlanner(by, inputs, log)
    for source in [sources] if isinstance(sources, str | os.PathLike | np.ndarray | Spectrum | Sample) else sources:
        try:
            if isinstance(source, Sample):
                plan.add(source)
            elif isinstance(source, Spectrum):
                plan.add(Sample(None, "", spectra=(source,)))
            elif isinstance(source, np.ndarray):
                plan.add(Sample(source, ""))
            else:
                plan.add_path(Path(source), columns)
        except InputError as error:
            plan.failures.append(error)
    return [plan.query(key) for key in plan.samples], plan.failures


def samples_in(file: Path, inputs: Collection[str]) -> list[Sample]:
    """A photo, or the readings of a spectrum file, for a model that takes these inputs."""
    suffix = file.suffix.lower()
    if suffix in IMAGE_SUFFIXES or ("spectrum" not in inputs and suffix not in SPECTRUM_SUFFIXES):
        return [Sample(file, "")]
    return [Sample(None, "", spectra=(reading,)) for reading in read_readings(file)]
