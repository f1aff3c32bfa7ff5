"""The options that training, evaluating and comparing share, whatever the task."""

from dataclasses import dataclass

from woodlens.io import USUAL_COLUMNS, Columns
from woodlens.ml import FOLDS, Cache, RunOptions
from woodlens.species.features.store import FeatureStore


@dataclass(frozen=True, kw_only=True)
class ClassifierOptions(RunOptions):
    # Of a classifier's cross-validation. 0 leaves one group out at a time.
    folds: int = FOLDS
    columns: Columns = USUAL_COLUMNS
    cache: bool = True

    def open_store(self) -> FeatureStore:
        return FeatureStore(Cache.of_user() if self.cache else Cache(None), self.progress)
