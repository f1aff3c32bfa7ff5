"""The cloud that training points form, to tell a picture whose few features combine as no wood's do."""

from dataclasses import dataclass

import numpy as np

from woodlens.core.arrays import Array

# Added to each standardised column's variance, so that few photos don't make the cloud flat.
_SHRINKAGE = 0.05
_SHARE_INSIDE = 0.95
_FALL_POWER = 12


@dataclass(frozen=True)
class Cloud:
    centre: Array
    # Brings the cloud's edge to a distance of 1.
    whitening: Array

    @classmethod
    def of(cls, points: Array) -> "Cloud":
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
        """1 inside, and soon 0 outside, by Mahalanobis distance."""
        return max(float(np.linalg.norm((point - self.centre) @ self.whitening)), 1.0) ** -_FALL_POWER
