"""What every feature can do, and the base of those that describe windows of a photo."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, reduce
from typing import ClassVar, Self

import numpy as np
from pydantic import PositiveInt

from woodlens.core import Array, Input, Picture, Sample

# Takes a feature's `least_side`, and returns the sample's photo decoded at that size or larger.
PictureAt = Callable[[int | None], Picture]


@dataclass(frozen=True, kw_only=True, eq=False)
class Feature:
    """Turns a photo into rows of numbers: one row, or one a window.

    Its fields (JSON values, arrays, and bytes for an ONNX graph) are all that a model file keeps of it.
    `extract` is the slow part, and is cached. A feature that learns something, such as a codebook, does so in `fit`,
    which sees only the training part of a split, and applies it in `encode`.
    """

    # Its name in methods, results and model files. It must never change once it has been released.
    kind: ClassVar[str]
    reads: ClassVar[Input] = "photo"

    @property
    def least_side(self) -> int | None:
        """The least length of the shorter side that the feature needs, in pixels. None asks for full size."""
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


@dataclass(frozen=True, kw_only=True, eq=False)
class WindowFeature(Feature):
    """Describes overlapping windows from the middle of a photo's brightness, as in Bressane's thesis."""

    centre_px: PositiveInt = 1024
    window_px: PositiveInt = 512
    step_px: PositiveInt = 128

    def brightness(self, picture: Picture) -> Array:
        """The V channel of HSV, within the central square."""
        return reduce(np.maximum, np.moveaxis(central_square(picture, self.centre_px), 2, 0))

    def windows(self, values: Array) -> list[Array]:
        """Windows over the last two axes, centred as a set. One that doesn't fit is cut down to the picture."""
        spare = (max(length - self.window_px, 0) for length in values.shape[-2:])
        tops, lefts = (range(room % self.step_px // 2, room + 1, self.step_px) for room in spare)
        return [values[..., top : top + self.window_px, left : left + self.window_px] for top in tops for left in lefts]


def central_square(values: Array, side: int) -> Array:
    """Where the picture is smaller than `side`, all of it is kept."""
    top, left = (max(length - side, 0) // 2 for length in values.shape[:2])
    return values[top : top + side, left : left + side]
