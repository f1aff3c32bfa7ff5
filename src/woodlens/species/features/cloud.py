"""Novelty detection: how far a point lies outside the training points. It rejects pictures that are not wood."""

from dataclasses import dataclass

import numpy as np

from woodlens.core import Array

# Added to each standardised column's variance, so that few photos don't make the cloud flat.
_SHRINKAGE = 0.05
_SHARE_INSIDE = 0.95
_FALL_POWER = 12
# In deviations: a column that hardly varied in training must not decide alone.
_MOST_DEVIATIONS = 6
# A photo of a new tree lies further out than a held-out photo of a training tree.
_BALL_MARGIN = 1.1


@dataclass(frozen=True)
class Cloud:
    """An ellipsoid round the training points, from their covariance."""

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


def _radii(squares: Array) -> Array:
    return np.sqrt(np.minimum(squares, _MOST_DEVIATIONS**2).mean(axis=-1))


def _falling(distance: Array | np.floating) -> float:
    """1 up to the edge, which lies at 1, and soon 0 beyond it."""
    return max(float(distance), 1.0) ** -_FALL_POWER
