"""What every feature can do, and finding one by its name."""

import hashlib
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from importlib import import_module
from typing import ClassVar, Self

from woodlens.core import Array, Input, Picture, Sample
from woodlens.species import features

# From a feature's `least_side` to the sample's photo.
PictureAt = Callable[[int | None], Picture]


@dataclass(frozen=True, kw_only=True, eq=False)
class Feature:
    """Turns a photo into rows of numbers: one row, or one a window.

    Its fields (JSON values, arrays, and bytes for an ONNX graph) are all that a model file keeps of it.
    `extract` is the slow part, and is cached. A feature that learns something, such as a codebook, does so in `fit`,
    which sees only the training part of a split, and applies it in `encode`.
    """

    reads: ClassVar[Input] = "photo"

    @property
    def kind(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    @property
    def least_side(self) -> int | None:
        """The photo may be decoded this coarsely. None asks for all its pixels."""
        return None

    @cached_property
    def cache_key(self) -> str:
        """Differs whenever `extract` could. Arrays and parts are left out: they hold what `fit` learnt."""
        digest = hashlib.sha256()
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, bytes | str | int | float | tuple | list):
                digest.update(value if isinstance(value, bytes) else f"{field.name}={value};".encode())
        return f"{self.kind}-{digest.hexdigest()[:16]}"

    def extract_from(self, sample: Sample, picture: PictureAt) -> Array | None:
        """None if the sample lacks what the feature reads."""
        return None if sample.photo is None else self.extract(picture(self.least_side))

    def extract(self, picture: Picture) -> Array:
        raise NotImplementedError

    def fit(self, extracted: Sequence[Array], seed: int) -> Self:
        return self

    def encode(self, extracted: Array) -> Array:
        return extracted

    def typicality(self, extracted: Array) -> float:
        """Near 1, or near 0 for something that this feature can tell was nowhere in the training data."""
        return 1.0

    def column_names(self, count: int) -> list[str]:
        return [f"{self.kind}_{number}" for number in range(1, count + 1)]


def feature_class(kind: str) -> type[Feature] | None:
    """The `FEATURE` of this package's module of that name. Only that module is imported."""
    return getattr(import_module(f"{features.__name__}.{kind}"), "FEATURE", None) if kind in _modules() else None


def feature_kinds() -> list[str]:
    return [kind for kind in _modules() if feature_class(kind)]


def _modules() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(features.__path__)]
