"""The options that training, evaluating and comparing share, whatever the task."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field

from woodlens.evaluation.splits import FOLDS
from woodlens.features.store import FeatureStore, Progress, no_progress
from woodlens.io.cache import Cache
from woodlens.io.samples import USUAL_COLUMNS, Columns
from woodlens.methods.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Job:
    # The methods' own, as `woodlens methods` lists them.
    settings: Settings = field(default_factory=dict)
    seed: int = 0
    # Of a classifier's cross-validation. 0 leaves one group out at a time.
    folds: int = FOLDS
    columns: Columns = USUAL_COLUMNS
    cache: bool = True
    # Gets each note, and each input that is skipped, as it comes up.
    tell: Callable[[str], None] = logging.getLogger("woodlens").warning
    progress: Progress = no_progress

    def open_store(self) -> FeatureStore:
        return FeatureStore(Cache.of_user() if self.cache else Cache(None), self.progress)
