"""Statistics of a photo's pores, with lengths in its pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from woodlens import pores
from woodlens.core import Array, InputError, Picture, PoreMeasurement
from woodlens.species.features.base import Feature

_SUMMARY = (
    *("log_count", "log_density", "area_share", "log_mean_diameter", "diameter_variation", "elongation"),
    *("log_neighbour_distance", "neighbour_variation", "solitary_share", "open_share", "pore_grey", "wood_grey"),
)
_SIZE_CLASSES = ("small", "medium", "large")


@dataclass(frozen=True, kw_only=True, eq=False)
class PoreStatistics(Feature):
    kind = "pores"

    # A copy of the pore model, so that the classifier's file is complete by itself.
    graph: bytes
    settings_json: str
    # The diameters that part the training photos' pores into thirds.
    limits: Array | None = None

    @cached_property
    def model(self) -> pores.PoreModel:
        return pores.PoreModel(self.graph, pores.PoreSettings.model_validate_json(self.settings_json))

    def extract(self, picture: Picture) -> Array:
        """The summary, and then every diameter."""
        try:
            measurement = pores.measure_pores(picture, model=self.model, force=True)
        except InputError:
            # A blank or tiny picture shows no pores, and the other features judge it.
            return np.zeros(len(_SUMMARY), np.float32)
        return np.array([*_summary(measurement), *measurement.diameters_px], np.float32)

    def fit(self, extracted: Sequence[Array], seed: int) -> Self:
        diameters = np.concatenate([values[len(_SUMMARY) :] for values in extracted])
        return replace(self, limits=np.quantile(diameters, [1 / 3, 2 / 3]) if len(diameters) else np.zeros(2))

    def encode(self, extracted: Array) -> Array:
        summary, diameters = np.split(extracted, [len(_SUMMARY)])
        counts = np.bincount(np.digitize(diameters, np.asarray(self.limits)), minlength=len(_SIZE_CLASSES))
        return np.concatenate([summary, np.log1p(counts)])

    def column_names(self, count: int) -> list[str]:
        return [*_SUMMARY, *(f"log_{size}_count" for size in _SIZE_CLASSES)]


def is_porous(extracted: Array) -> bool:
    return len(extracted) > len(_SUMMARY)


def _summary(measurement: PoreMeasurement) -> list[float]:
    """Counts and lengths vary by factors, so their logarithms are taken. Variations are deviations over means."""
    from scipy.spatial import KDTree

    if not measurement.porous:
        return [*[0.0] * (len(_SUMMARY) - 1), measurement.wood_grey]
    found, diameters = measurement.pores, measurement.diameters_px
    centres = [(pore.x_px, pore.y_px) for pore in found]
    neighbours = KDTree(centres).query(centres, k=2)[0][:, 1]
    values = (
        np.log1p(measurement.count),
        np.log1p(1e6 * measurement.per_px),
        measurement.area_share,
        np.log(diameters.mean()),
        diameters.std() / diameters.mean(),
        np.median([pore.length_px / pore.width_px for pore in found]),
        np.log(neighbours.mean()),
        neighbours.std() / neighbours.mean(),
        measurement.solitary_share or 0,
        np.mean([measurement.is_open(pore) for pore in found]),
        np.mean([pore.grey for pore in found]),
        measurement.wood_grey,
    )
    return list(map(float, values))
