"""Extracting each sample's features once, however many folds, methods and runs ask for them."""

import io
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from woodlens.core import Array, Picture, Progress, Sample, map_with_progress, no_progress
from woodlens.io import PictureSource, read_photo
from woodlens.ml import Cache
from woodlens.species.features.base import Feature, PictureAt


class FeatureStore:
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
            self.map(partial(self._of_sample, features), missing, "Extracting features")
        self.seconds += time.perf_counter() - started
        return [self._of_sample(features, sample) for sample in samples]

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item], description: str
    ) -> list[Result]:
        """Work on every core, and show the progress."""
        return map_with_progress(function, items, self.progress, description)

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


def picture_reader(source: PictureSource | None) -> PictureAt:
    """A function from a feature's `least_side` to the picture. It decodes once for each."""

    @cache
    def picture(least_side: int | None) -> Picture:
        assert source is not None, "only features that read photos ask"
        return read_photo(source, least_side=least_side).pixels

    return picture


def _is_kept(feature: Feature, sample: Sample) -> bool:
    """Only features of photos are cached. A spectrum is quicker to resample than to read from the cache."""
    return feature.reads == "photo" and sample.photo is not None


def _key(feature: Feature, sample: Sample) -> str:
    return f"{feature.cache_key}/{sample.digest[:32]}"
