"""What every feature can do, and the novelty detection with which features reject pictures that are not wood."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property, reduce
from typing import ClassVar, Self

import numpy as np
from pydantic import PositiveInt

from woodlens.core import Array, Input, Picture, Sample
from woodlens.io import PictureSource, read_photo

# Takes a feature's `least_side`, and returns the sample's photo decoded at that size or larger.
PictureAt = Callable[[int | None], Picture]


# These are for `Cloud` and `Ball`.
# Added to each standardised column's variance, so that few photos don't make the cloud flat.
_SHRINKAGE = 0.05
_SHARE_INSIDE = 0.95
_FALL_POWER = 12
# In deviations: a column that hardly varied in training must not decide alone.
_MOST_DEVIATIONS = 6
# A photo of a new tree lies further out than a held-out photo of a training tree.
_BALL_MARGIN = 1.1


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


@dataclass(frozen=True)
class Cloud:
    """An ellipsoid round the training points, from their covariance. A point far outside it is not typical."""

    centre: Array
    # Brings the cloud's edge to a distance of 1.
    whitening: Array

    @classmethod
    def of(cls, points: Array) -> Cloud:
        count, centre = len(points), points.mean(axis=0, dtype=float)
        centred = points - centre
        deviations = np.where(np.ptp(points, axis=0) > 0, centred.std(axis=0), np.inf)
        scaled = centred / deviations
        variances, axes = np.linalg.eigh(scaled.T @ scaled / count)
        whitening = axes / np.sqrt(variances + _SHRINKAGE) / deviations[:, None]
        squares = np.square(centred @ whitening).sum(axis=1)
        # A point lies further from a cloud that it didn't help to shape (Sherman and Morrison's formula).
        left_out = squares * (count / max(count - 1, 1)) ** 2 / np.maximum(1 - squares / max(count - 1, 1), 1e-6)
        return cls(centre, whitening / np.sqrt(np.quantile(left_out, _SHARE_INSIDE) or 1))

    def typicality(self, point: Array) -> float:
        """From the Mahalanobis distance: 1 inside the cloud, and soon 0 outside it."""
        return _falling(np.linalg.norm((point - self.centre) @ self.whitening))


@dataclass(frozen=True)
class Ball:
    """Like `Cloud`, but without correlations, for points that have too many columns to estimate them."""

    centre: Array
    deviations: Array
    radius: float

    @classmethod
    def of(cls, points: Array) -> Ball:
        others, centre = max(len(points) - 1, 1), points.mean(axis=0, dtype=float)
        deviations = np.where(np.ptp(points, axis=0) > 0, points.std(axis=0, dtype=float), np.inf)
        squares = np.square((points - centre) / deviations)
        # As each point would score against the mean and the deviations of the others.
        left_out = squares * (others + 1) / np.maximum(others - squares, 1e-6)
        radius = _BALL_MARGIN * float(np.quantile(_radii(left_out), _SHARE_INSIDE))
        return cls(centre.astype(np.float32), deviations.astype(np.float32), radius or 1.0)

    def typicality(self, point: Array) -> float:
        return _falling(_radii(np.square((point - self.centre) / self.deviations)) / self.radius)


def central_square(values: Array, side: int) -> Array:
    """Where the picture is smaller than `side`, all of it is kept."""
    top, left = (max(length - side, 0) // 2 for length in values.shape[:2])
    return values[top : top + side, left : left + side]


def picture_reader(source: PictureSource | None) -> PictureAt:
    """A function from a feature's `least_side` to the picture. It decodes once for each."""

    @cache
    def picture(least_side: int | None) -> Picture:
        assert source is not None, "only features that read photos ask"
        return read_photo(source, least_side=least_side).pixels

    return picture


def _radii(squares: Array) -> Array:
    return np.sqrt(np.minimum(squares, _MOST_DEVIATIONS**2).mean(axis=-1))


def _falling(distance: Array | np.floating) -> float:
    """1 up to the edge, which lies at 1, and soon 0 beyond it."""
    return max(float(distance), 1.0) ** -_FALL_POWER
